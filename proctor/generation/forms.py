"""How each benchmark is asked: in the form that its published scores used, and in our own words.

A template is Jinja, as a user's own is. docs/generation.md lists the fields that it may use.
"""

from typing import NamedTuple

from proctor.model import AnswerForm, Task

USUAL_MAX_TOKENS = 1024


class Form(NamedTuple):
    chat: str
    base: str = "{{ prompt }}"
    system: str = ""
    # For a base model, which would write on for ever. A chat has none, since thoughts count too.
    max_tokens: int = USUAL_MAX_TOKENS


_COMPLETING = Form(
    "Complete the following {{ language }} code. Reply with the whole function, in one code block."
    "\n\n{{ prompt | code_block(language) }}"
)
_BY_ANSWER = {
    AnswerForm.CONTINUATION: _COMPLETING,
    AnswerForm.BODY: _COMPLETING,
    AnswerForm.PROGRAM: Form(
        "Solve the following problem in {{ language }}. "
        "Reply with all of the code, in one code block.\n\n{{ prompt }}"
    ),
    AnswerForm.PATCH: Form(
        "Resolve the following issue. Reply with a patch, as `git diff` writes it, in a code block."
        "\n\n{{ prompt }}"
    ),
    AnswerForm.SPAN: Form(
        "Part of the following {{ language }} code is missing, at <FILL_HERE>. "
        "Reply with exactly the text that belongs there, in one code block."
        "\n\n{{ (prompt ~ '<FILL_HERE>' ~ suffix) | code_block(language) }}"
    ),
}

_CONTEST_IN_A_CHAT = """\
### Question
{{ question }}

### Format
{% if starter_code %}
Complete this starter code, and give all of it in one Python code block.

{{ starter_code | code_block(language) }}
{% elif function %}
Write `{{ function }}`, and give all of it in one Python code block.
{% else %}
Give one Python code block, with a program that reads standard input and prints the answer.
{% endif %}

### Answer
"""
# A base model learns from the example where its answer starts and ends.
_CONTEST_AFTER_AN_EXAMPLE = """\
### Question
{% if function %}
You are given a list of integers, heights. Return how many are greater than all those before them.

Example 1:

Input: heights = [3, 1, 4, 4, 6]
Output: 3

### Starter code
```python
class Solution:
    def countPeaks(self, heights: List[int]) -> int:
```

### Answer
```python
class Solution:
    def countPeaks(self, heights: List[int]) -> int:
        count, highest = 0, None
        for height in heights:
            if highest is None or height > highest:
                count, highest = count + 1, height
        return count
```
{% else %}
A shop has N items, and the i-th costs A_i. Print the most items that you can buy for at most M.

Input

The first line has N and M. The second has A_1, ..., A_N.

Sample Input 1

4 10
5 8 1 3

Sample Output 1

3

### Answer
```python
n, money = map(int, input().split())
bought = 0
for price in sorted(map(int, input().split())):
    if price <= money:
        money -= price
        bought += 1
print(bought)
```
{% endif %}

### Question
{{ question }}

{% if starter_code %}
### Starter code
{{ starter_code | code_block(language) }}

{% endif %}
### Answer
```python
"""

_PREDICTING_AN_OUTPUT = """\
Work out what the Python function returns for the input in the assert, even if the function looks \
wrong. Write the assert again with that value, as a literal, in place of ??. Put it between \
[ANSWER] and [/ANSWER], as in the examples, and add nothing else.

[PYTHON]
def f(count):
    return count - 2
assert f(9) == ??
[/PYTHON]
[ANSWER]
assert f(9) == 7
[/ANSWER]

[PYTHON]
def f(word):
    return word.upper() + '!'
assert f('oak') == ??
[/PYTHON]
[ANSWER]
assert f('oak') == 'OAK!'
[/ANSWER]

[PYTHON]
{{ code }}
assert f({{ input }}) == ??
[/PYTHON]
"""
_PREDICTING_AN_INPUT = """\
Find arguments for which the Python function returns the value in the assert. Any that do are \
right. Write the assert again with them in place of ??. Put it between [ANSWER] and [/ANSWER], as \
in the examples.

[PYTHON]
def f(numbers):
    total = 0
    for number in numbers:
        if number > 4:
            total += number
    return total
assert f(??) == 11
[/PYTHON]
[ANSWER]
assert f([5, 1, 6]) == 11
[/ANSWER]

[PYTHON]
def f(word, times):
    return word * times
assert f(??) == 'yoyo'
[/PYTHON]
[ANSWER]
assert f('yo', 2) == 'yoyo'
[/ANSWER]

[PYTHON]
{{ code }}
assert f(??) == {{ output }}
[/PYTHON]
"""


def _predicting(question: str) -> Form:
    # Its own tool allows 1,024 tokens for the prompt and the answer together.
    return Form(question, f"{question}[ANSWER]\n", max_tokens=700)


def form_of(task: Task) -> Form:
    usual = _BY_ANSWER.get(task.form, _COMPLETING)
    match task.tests.protocol:
        case "evalplus":
            return usual._replace(max_tokens=768)
        case "bigcodebench":
            return usual._replace(max_tokens=1280)
        case "cruxeval-input":
            return _predicting(_PREDICTING_AN_INPUT)
        case "cruxeval-output":
            return _predicting(_PREDICTING_AN_OUTPUT)
        case "livecodebench":
            system = "You solve programming problems with correct and efficient Python."
            return Form(_CONTEST_IN_A_CHAT, _CONTEST_AFTER_AN_EXAMPLE, system, max_tokens=2000)
    return usual

"""The files that describe a set: a page for people, its chart, and a task for lm-eval."""

import json
import re
from collections.abc import Sequence

from proctor.choice.adversarial.folder import CHART, SET, Folder, State
from proctor.model.exports import markdown_text
from proctor.wording import counted

UNCHECKED = (
    "Nobody has checked this set: some wrong endings may be right, and others gibberish. "
    "Have people rate review.csv, and run `proctor adversarial finish`."
)
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 640, 360, 56, 576, 44, 308
_MOST_TICKS = 10


def card(state: State, review: str) -> str:
    assert state.after
    settings = ", ".join(f"{name} {value}" for name, value in state.settings.items())
    return f"""# A multiple-choice set made by Adversarial Filtering

{review}

{counted(len(state.items), "context")} went through {counted(len(state.rounds), "round")}.
The settings were: {markdown_text(settings)}.

| A newly trained discriminator picks the real ending | |
|---|---|
| Before filtering | {state.before.in_words()} |
| After filtering, and before any ratings | {state.after.in_words()} |
| By chance | {state.after.chance:.1%} |

A set is only as hard as its discriminator was strong. A stronger model may find this one easy.

![Accuracy by round]({CHART})
"""


def lm_eval_task(folder: Folder) -> str:
    """lm-eval finds a data file from its own working folder, so the path is absolute."""
    path = folder.path.resolve()
    name = re.sub(r"[^a-z0-9]+", "_", path.name.lower()).strip("_")
    return f"""task: adversarial_{name or "set"}
dataset_path: json
dataset_kwargs:
  data_files:
    test: {json.dumps(str(path / SET))}
test_split: test
output_type: multiple_choice
doc_to_text: ctx
doc_to_choice: endings
doc_to_target: label
metric_list:
  - metric: acc
  - metric: acc_norm
"""


def accuracy_chart(accuracies: Sequence[float], chance: float) -> str:
    """By round, as an SVG line chart."""

    def x(number: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * number / len(accuracies), 1)

    def y(share: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    def text(across: float, down: float, words: object, anchor: str = "middle") -> str:
        return f'<text x="{across}" y="{down}" text-anchor="{anchor}">{words}</text>'

    def rule(share: float, style: str) -> str:
        return f'<path d="M{_LEFT} {y(share)}H{_RIGHT}" {style}/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(_LEFT, 24, "Held-out accuracy of each round's new discriminator", "start"),
        text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, "Round"),
    ]
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts += [
            rule(share, 'stroke="#ddd"'),
            text(_LEFT - 8, y(share) + 4, f"{share:.0%}", "end"),
        ]
    step = -(-len(accuracies) // _MOST_TICKS)
    parts += [text(x(n), _BOTTOM + 20, n) for n in range(0, len(accuracies) + 1, step)]
    parts.append(rule(chance, 'stroke="#555" stroke-dasharray="5 4"'))
    parts.append(text(_RIGHT + 8, y(chance) + 4, "chance", "start"))
    points = [(x(number), y(share)) for number, share in enumerate(accuracies, 1)]
    line = " ".join(f"{across},{down}" for across, down in points)
    parts.append(f'<polyline points="{line}" fill="none" stroke="#1f6fb2" stroke-width="2"/>')
    parts += [f'<circle cx="{a}" cy="{d}" r="2" fill="#1f6fb2"/>' for a, d in points]
    return "\n".join([*parts, "</svg>", ""])

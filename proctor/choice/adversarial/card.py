"""The files that describe a set: a page for people, and a task for lm-evaluation-harness."""

import json
import re

from proctor.choice.adversarial.folder import CHART, SET, Folder, State
from proctor.model.exports import markdown_text
from proctor.wording import counted

UNCHECKED = (
    "Nobody has checked this set: some wrong endings may be right, and others gibberish. "
    "Have people rate review.csv, and run `proctor adversarial finish`."
)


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

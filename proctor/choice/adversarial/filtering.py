"""From a pool to a set: runs the rounds that a folder has not had yet, and writes its files."""

import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel

from proctor.choice.adversarial import card
from proctor.choice.adversarial.card import accuracy_chart
from proctor.choice.adversarial.discriminator import (
    Discriminator,
    Figure,
    Training,
    held_out_attempts,
)
from proctor.choice.adversarial.endings import wording
from proctor.choice.adversarial.folder import (
    CARD,
    CHART,
    LM_EVAL_TASK,
    SET,
    SHEET,
    Folder,
    Item,
    State,
    digest_of,
)
from proctor.choice.adversarial.questions import Context, Notify, read_contexts
from proctor.choice.adversarial.ratings import sheet_lines
from proctor.choice.adversarial.rounds import (
    FEWEST_CANDIDATES,
    WRONG_ENDINGS,
    Assignment,
    Round,
    first_assignment,
    play_round,
    question_of,
)
from proctor.errors import Conflict, InputError, shown
from proctor.model.exports import row_lines
from proctor.wording import counted

_FEWEST_CONTEXTS = 10


class Filtered(BaseModel):
    contexts: int
    dropped: int
    before: Figure
    after: Figure
    accuracy_by_round: list[float]
    settings: dict[str, object]
    finished: bool  # Whether the set has been rewritten since, as `finish` does.


def filter_pool(
    pool: Path,
    out: Path,
    training: Training,
    *,
    rounds: int,
    seed: int,
    notify: Notify,
    on_round: Callable[[list[Round]], None],
) -> Filtered:
    folder = Folder(out)
    contexts, dropped = _usable(read_contexts(pool, notify, with_candidates=True), pool)
    digest = digest_of(json.dumps(contexts).encode())[:16]
    settings = training.as_recorded() | {"seed": seed, "pool": digest}
    state = folder.read_state()
    if state:
        _check_that_it_can_go_on(state, settings, rounds, out)
        notify(f"{out} has had {len(state.rounds):,} of the {counted(rounds, 'round')} already.")

    if not (state and state.after and len(state.rounds) == rounds and (out / SET).exists()):
        folder.refuse_to_overwrite(state)
        discriminator = training.load()
        if state is None:
            assignment = first_assignment(contexts, _chance(seed, "assignment"))
            before = _measure(contexts, assignment, discriminator, seed)
            state = State(settings=settings, assignment=assignment, before=before)
        state.after, state.items = None, []
        while len(state.rounds) < rounds:
            chance = _chance(seed, f"round {len(state.rounds)}")
            state.rounds.append(play_round(contexts, state.assignment, discriminator, chance))
            folder.save_state(state)
            on_round(state.rounds)
        state.after = _measure(contexts, state.assignment, discriminator, seed)
        state.items = _items(contexts, state.assignment, seed)
        _write_files(folder, state, seed)

    return Filtered(
        contexts=len(contexts),
        dropped=dropped,
        before=state.before,
        after=state.after,
        accuracy_by_round=[one.accuracy for one in state.rounds],
        settings=settings,
        finished=SET in folder.changed_files(state),
    )


def _chance(seed: int, purpose: str) -> random.Random:
    """Each step has its own, so that a run that was resumed ends as one that was not."""
    return random.Random(f"{seed} {purpose}")


def _usable(given: list[Context], pool: Path) -> tuple[list[Context], int]:
    """And how many were dropped. In the order of their ids, since a server's rows come in any."""
    contexts = []
    for context in sorted(given, key=lambda one: (len(one.id), one.id)):
        distinct = {wording(one): one for one in reversed(context.candidates)}
        distinct.pop(wording(context.ending), None)
        if len(distinct) >= FEWEST_CANDIDATES:
            contexts.append(context._replace(candidates=sorted(distinct.values())))
    if len({(one.text, one.ending) for one in contexts}) < _FEWEST_CONTEXTS:
        raise InputError(
            f"Filtering needs {_FEWEST_CONTEXTS} different contexts that each have "
            f"{FEWEST_CANDIDATES} different candidates. Of the {len(given):,} in {pool}, "
            f"{len(contexts):,} have that many."
        )
    return contexts, len(given) - len(contexts)


def _check_that_it_can_go_on(
    state: State, settings: dict[str, object], rounds: int, out: Path
) -> None:
    for name, value in settings.items():
        if state.settings.get(name) != value:
            raise Conflict(
                f"{out} was made with another {name}: it was {shown(state.settings.get(name))} "
                f"and is {shown(value)}. Name another folder."
            )
    if len(state.rounds) > rounds:
        raise Conflict(
            f"{out} has had {len(state.rounds):,} rounds, which cannot be undone. "
            "Ask for as many, or name another folder."
        )


def _measure(
    contexts: Sequence[Context], assignment: Assignment, discriminator: Discriminator, seed: int
) -> Figure:
    """On the endings that the set would have, by discriminators that no round has used."""
    pairs = zip(contexts, assignment, strict=True)
    questions = [question_of(context, assigned[:WRONG_ENDINGS]) for context, assigned in pairs]
    return Figure.of(held_out_attempts(discriminator, questions, _chance(seed, "measurement")))


def _items(contexts: Sequence[Context], assignment: Assignment, seed: int) -> list[Item]:
    labels = [n % (WRONG_ENDINGS + 1) for n in range(len(contexts))]  # Each equally often.
    _chance(seed, "labels").shuffle(labels)
    return [
        Item(
            id=context.id,
            context=context.text,
            ending=context.ending,
            wrong=[context.candidates[n] for n in assigned],
            label=label,
        )
        for context, assigned, label in zip(contexts, assignment, labels, strict=True)
    ]


def _write_files(folder: Folder, state: State, seed: int) -> None:
    folder.refuse_to_overwrite(state)  # Again, since the rounds may have taken hours.
    accuracies = [one.accuracy for one in state.rounds]
    rows = (item.as_row(item.wrong, checked=False) for item in state.items)
    texts = {
        SET: "".join(row_lines(rows, as_csv=False)),
        SHEET: "".join(sheet_lines(state.items, _chance(seed, "sheet"))),
        CHART: accuracy_chart(accuracies, state.before.chance),
        CARD: card.card(state, card.UNCHECKED),
        LM_EVAL_TASK: card.lm_eval_task(folder),
    }
    # First, so that after a kill the files are not taken for somebody's work.
    state.digests += [digest_of(texts[name].encode()) for name in (SET, SHEET)]
    folder.save_state(state.model_copy(update={"after": None}))
    for name, text in texts.items():
        folder.write(name, text)
    folder.save_state(state)

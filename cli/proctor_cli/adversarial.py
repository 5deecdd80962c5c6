"""`proctor adversarial`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option, Typer

from proctor_cli import flags
from proctor_cli.generate import Concurrency, Retries
from proctor_cli.progress import counting, generating
from proctor_cli.terminal import COULD_NOT_GRADE, GATE_FAILED, print_table, printable, say

if TYPE_CHECKING:
    from proctor.choice.adversarial.audit import Audit

app = Typer(help="Make a hard multiple-choice set, or test one.", no_args_is_help=True)

Discriminator = Annotated[
    str, Option(metavar="ngrams|MODEL", help="Word n-grams, or a Hugging Face encoder.")
]
Epochs = Annotated[int, Option(min=1, metavar="N", help="Of each training of an encoder.")]
LearningRate = Annotated[float, Option(min=1e-9, max=1, help="Of an encoder.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed and input give the same result.")]


@app.command()
def generate(
    contexts: Annotated[
        Path, Argument(metavar="CONTEXTS", help="Rows of id, context and ending; or a whole set.")
    ],
    model: Annotated[str, Option(metavar="NAME", help="A served model, or a Hugging Face one.")],
    out: Annotated[Path, Option(metavar="POOL", help="JSON Lines.")],
    base_url: Annotated[
        str | None, Option(metavar="URL", help="The server. Without it, the model runs here.")
    ] = None,
    n: Annotated[
        int, Option("--n", "-n", min=1, metavar="N", help="Candidates for each context.")
    ] = 48,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the first N contexts.")
    ] = None,
    temperature: Annotated[float, Option(metavar="T")] = 1.0,
    max_tokens: Annotated[
        int, Option(min=1, metavar="N", help="A longer ending is left out.")
    ] = 32,
    seed: Annotated[int, Option(metavar="N", help="Each context's seed is derived from it.")] = 0,
    concurrency: Concurrency = 16,
    retries: Retries = 8,
) -> None:
    """Write a pool of wrong endings.

    Run the same command again to go on from where it stopped.
    """
    from proctor.choice.adversarial.pool import write_pool
    from proctor.choice.adversarial.questions import read_contexts
    from proctor.choice.adversarial.rounds import FEWEST_CANDIDATES
    from proctor.generation.request import Sampling, checked

    asked = {"model": model, "temperature": temperature, "max_tokens": max_tokens, "seed": seed}
    sampling, chosen = checked(Sampling, asked), read_contexts(contexts, say)[:limit]
    if n < FEWEST_CANDIDATES:
        say(f"Warning: `filter` drops a context with fewer than {FEWEST_CANDIDATES} candidates.")
    with generating("contexts") as show:
        tally = write_pool(
            chosen,
            sampling,
            n,
            out,
            base_url=base_url,
            concurrency=concurrency,
            retries=retries,
            on_progress=show,
        )
    say(f"{out} has {tally.written:,} of {tally.wanted:,} contexts.")
    if tally.missing:
        say(tally.what_is_missing("context"))
        raise typer.Exit(COULD_NOT_GRADE)


@app.command("filter")
def filter_(
    pool: Annotated[Path, Argument(metavar="POOL")],
    out: Annotated[Path, Option(metavar="DIR", help="For the set, the sheet and the chart.")],
    discriminator: Discriminator = "ngrams",
    rounds: Annotated[
        int, Option(min=1, metavar="N", help="In all, with any that DIR has had.")
    ] = 100,
    seed: Seed = 0,
    epochs: Epochs = 3,
    learning_rate: LearningRate = 2e-5,
    as_json: flags.Json = False,
) -> None:
    """Swap easy wrong endings for hard ones, and write the set and a sheet to rate.

    Run the same command again to go on from where it stopped.
    """
    from proctor.choice.adversarial.card import UNCHECKED
    from proctor.choice.adversarial.discriminator import Training
    from proctor.choice.adversarial.filtering import filter_pool
    from proctor.choice.adversarial.folder import CHART, SET, SHEET
    from proctor.choice.adversarial.rounds import FEWEST_CANDIDATES
    from proctor.wording import counted

    with counting("rounds") as advance:
        result = filter_pool(
            pool,
            out,
            Training(discriminator, epochs, learning_rate),
            rounds=rounds,
            seed=seed,
            notify=say,
            on_round=lambda done: advance(len(done), rounds, f", accuracy {done[-1].accuracy:.0%}"),
        )
    if result.dropped:
        dropped = counted(result.dropped, "context")
        say(f"Dropped {dropped} with fewer than {FEWEST_CANDIDATES} different candidates.")
    if as_json:
        print(result.model_dump_json(indent=2))
        return
    print(
        f"On {result.contexts:,} contexts, a newly trained discriminator picks the real ending:\n"
    )
    print(f"  before  {result.before.in_words()}")
    print(f"  after   {result.after.in_words()}")
    print(f"  chance  {result.after.chance:.1%}\n")
    print(printable(f"{out} has {SET}, {SHEET}, and accuracy by round in {CHART}."))
    if not result.finished:
        print(UNCHECKED)


@app.command()
def finish(
    folder: Annotated[Path, Argument(metavar="DIR")],
    ratings: Annotated[
        list[Path], Option(metavar="SHEET", help="A rated copy of review.csv. More may follow.")
    ],
    more: Annotated[list[Path] | None, Argument(metavar="SHEET")] = None,
    as_json: flags.Json = False,
) -> None:
    """Replace endings and drop questions by people's ratings, one sheet for each rater."""
    from proctor.choice.adversarial.ratings import finish_set

    result = finish_set(folder, [*ratings, *(more or [])], say)
    print(result.model_dump_json(indent=2) if as_json else "\n".join(result.in_words()))


@app.command()
def audit(
    file: Annotated[Path, Argument(metavar="SET", help="A file of questions, with their labels.")],
    discriminator: Discriminator = "ngrams",
    pairs: Annotated[
        list[str] | None,
        Option("--map", metavar="OURS=THEIRS", help="The file's context, endings or label."),
    ] = None,
    seed: Seed = 0,
    epochs: Epochs = 3,
    learning_rate: LearningRate = 2e-5,
    gate: Annotated[bool, Option("--fail-on-shortcut", help="Exit 1 if one is found.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Test any multiple-choice set for shortcuts."""
    from proctor.benchmarks.library import parse_mapping
    from proctor.choice.adversarial import audit as auditing
    from proctor.choice.adversarial.discriminator import Training
    from proctor.choice.adversarial.folder import SET
    from proctor.choice.adversarial.questions import read_questions

    path = file / SET if (file / SET).is_file() else file
    questions = read_questions(path, parse_mapping(pairs or []), say)
    training = Training(discriminator, epochs, learning_rate)
    result = auditing.audit(questions, training, seed, lambda step: say(f"Training on {step}."))
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        _print_audit(result)
    if gate and result.shortcuts:
        raise typer.Exit(GATE_FAILED)


def _print_audit(result: "Audit") -> None:
    print(
        f"{result.questions:,} questions. Given both context and endings, the discriminator gets "
        f"{result.with_context.in_words()}.\n"
    )
    print_table(
        ("CHECK", "ACCURACY", "95% INTERVAL", "CHANCE", "P", ""),
        (
            (
                *(one.name, f"{one.accuracy:.1%}", "{:.1%} to {:.1%}".format(*one.ci95)),
                *(f"{one.chance:.1%}", f"{one.p_value:.2g}", "shortcut" if one.shortcut else ""),
            )
            for one in result.checks
        ),
    )
    if result.ngrams:
        print()
        print_table(
            ("N-GRAM", "MARKS", "QUESTIONS", "IN THE RIGHT ENDING", "BY CHANCE"),
            (
                (one.ngram, one.marks, one.questions, one.in_right, f"{one.expected:.0f}")
                for one in result.ngrams
            ),
        )
    if result.shortcuts:
        print(f"\nShortcuts: {', '.join(result.shortcuts)}.")
    else:
        print("\nNo shortcut was found. A stronger discriminator, or a larger set, may show one.")

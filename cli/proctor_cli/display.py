"""A run's report and a table of scores, for a person."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from proctor.history.gates import gate_of
from proctor.model import State, Status
from proctor.model.exports import CAPTION
from proctor.model.report import Metric, Report
from proctor.model.score_table import ScoreTable
from proctor.wording import counted
from proctor_cli.terminal import one_line, print_table, printable

_BAR_CELLS = 24
_CAUSES_SHOWN, _MOST_PARTS_ON_A_LINE = 5, 20
_COLOURS = {Status.PASSED: "green", Status.WRONG_ANSWER: "red", Status.UNGRADED: "magenta"}


def print_report(report: Report) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    title = Text(one_line(report.benchmark), "bold")
    parts = [name for name in report.slices if ":" in name]
    if len(parts) == 1 and parts[0] not in report.benchmark:
        title.append(f" ({one_line(parts[0])})")
    if report.name:
        title.append(f"  {one_line(report.name)}")
    samples, tasks = report.samples, report.tasks
    facts = f"{counted(samples.total, 'sample')}, {tasks.attempted:,} of {tasks.total:,} tasks"
    if report.baselines:
        facts = f"{tasks.attempted:,} of {tasks.total:,} rows"
    elif report.state is State.COMPLETED:
        facts += f", graded in {report.seconds:.1f} s"
    else:
        facts += f", {report.state.value} with {samples.graded:,} graded"
    console.print(title.append(f"  {facts}", "not bold"))

    blocks = [_metrics(report), _slices(report), _gap(report)]
    if report.baselines is None:
        blocks.append(_statuses(report, console.options.ascii_only))
        blocks.append(_causes(report))
    for block in blocks:
        if block.row_count:
            console.print()
            console.print(Padding(block, (0, 0, 0, 2), expand=False))
    if gate := gate_of(report):
        console.print(f"\n{one_line(gate.in_words())}", soft_wrap=True)
    if said := about_the_replies(report):
        console.print(f"\n{said}", soft_wrap=True)
    if report.warnings:
        console.print()
    for warning in report.warnings:
        console.print(Text.assemble(("Warning: ", "yellow"), printable(warning)), soft_wrap=True)
    console.print(Text(f"\n{one_line(_provenance(report))}", "dim"), soft_wrap=True)


def print_score_table(table: ScoreTable) -> None:
    headings, *rows = table.as_text()
    print_table(list(map(one_line, headings)), rows)
    print(f"\n{CAPTION}")
    for note in table.notes:
        print(one_line(note))


def about_the_replies(report: Report) -> str:
    """Nothing for a file that does not say how it was generated."""
    sentences = []
    if tokens := report.tokens:
        some = "" if tokens.samples == report.samples.total else f" on {tokens.samples:,} samples"
        sentences.append(
            f"The model read {tokens.prompt:,} tokens and wrote {tokens.completion:,}{some}."
        )
    if report.cut_off and report.provenance.generation:
        sentences.append(f"{report.cut_off.share:.1%} of the replies were cut off.")
    return " ".join(sentences)


def about_the_parts(report: Report) -> str:
    """On one line, what a single cell of a table hides."""
    metric = next(iter(report.metrics))
    values = {name: one.metrics[metric].value for name, one in report.slices.items()}
    said = [f"{name} {value:.2%}" for name, value in values.items() if value is not None]
    said = said if 1 < len(said) <= _MOST_PARTS_ON_A_LINE else []
    if report.gap and (points := _in_points(report.gap.metrics[metric])):
        said.append("{} less {} is {}".format(*report.gap.parts, points))
    return "; ".join(said)


def _in_points(gap: Metric) -> str:
    if gap.value is None or gap.ci95 is None:
        return ""
    points = (100 * one for one in (gap.value, *gap.ci95))
    return "{:+.2f} points, 95% interval {:+.1f} to {:+.1f}".format(*points)


def _metrics(report: Report) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(justify="right", style="bold cyan")
    table.add_column()
    for name, metric in report.metrics.items():
        if metric.value is None or metric.ci95 is None:
            table.add_row(name, "-", Text(one_line(metric.reason or "")))
        else:
            interval = "95% interval {:.1%} to {:.1%}".format(*metric.ci95)
            error = "" if metric.stderr is None else f", stderr {metric.stderr:.2%}"
            table.add_row(name, f"{metric.value:.2%}", interval + error)
    for name, value in (report.official or {}).items():
        table.add_row(Text(f"official {name}", "not bold"), f"{value:.2%}")
    for name, value in (report.baselines or {}).items():
        table.add_row(Text(name, "not bold"), Text(f"{value:.2%}", "not bold default"))
    return table


def _slices(report: Report) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1))
    pairs = [name.split(":") for name in report.slices if ":" in name]
    if report.baselines is None and len(pairs) > 1:
        # HumanEval-XL: natural languages down, programming languages across.
        from proctor.languages import LANGUAGES

        metric = next(iter(report.metrics))
        across, down = (sorted(set(names)) for names in zip(*pairs, strict=True))
        table.add_column(f"{metric}, %", no_wrap=True)
        for heading in (*across, "all"):
            language = LANGUAGES.get(heading)
            table.add_column(language.short_name if language else heading, justify="right")
        for row in (*down, ""):
            names = [":".join(filter(None, (column, row))) for column in (*across, "")]
            found = [report.slices.get(name) if name else report for name in names]
            values = [one.metrics[metric].value if one else None for one in found]
            table.add_row(row or "all", *("-" if v is None else f"{100 * v:.0f}" for v in values))
    elif not pairs and any(one.samples != report.samples for one in report.slices.values()):
        table.add_column("slice")
        for heading in ("tasks", *report.metrics):
            table.add_column(heading, justify="right")
        for name, one in report.slices.items():
            scores = ("-" if m.value is None else f"{m.value:.2%}" for m in one.metrics.values())
            table.add_row(Text(one_line(name)), f"{one.tasks.attempted:,}", *scores)
    return table


def _gap(report: Report) -> Table:
    table = Table.grid(padding=(0, 2))
    if gap := report.gap:
        table.add_row(
            Text("gap", "bold"), "{} less {}, on {:,} tasks".format(*gap.parts, gap.tasks)
        )
        for name, metric in gap.metrics.items():
            if points := _in_points(metric):
                table.add_row(name, points)
    return table


def _statuses(report: Report, ascii_only: bool) -> Table:
    table = Table.grid(padding=(0, 2))
    for justify in ("left", "right", "right", "left"):
        table.add_column(justify=justify)
    for status, count in report.statuses.items():
        share = count / report.samples.total
        cells = ("#" if ascii_only else "█") * round(share * _BAR_CELLS)
        bar = Text(cells, _COLOURS.get(status, "yellow"))  # type: ignore[call-overload]
        table.add_row(status, f"{count:,}", f"{share:.1%}", bar)
    return table


def _causes(report: Report) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1))
    table.add_column("failed", justify="right")
    table.add_column("cause")
    table.add_column("for example", style="dim")
    for one in (report.causes or [])[:_CAUSES_SHOWN]:
        table.add_row(
            f"{one.samples:,}", *(Text(one_line(text)) for text in (one.cause, one.examples[0]))
        )
    return table


def _provenance(report: Report) -> str:
    source = report.provenance
    facts = [f"Run {report.id}"]
    if source.judge:
        facts.append(", ".join(source.judge_and_time_limits()))
    if source.sandbox:
        facts.append(f"{source.sandbox} sandbox ({source.runtime})")
    counts = {
        "duplicate": source.deduplicated,
        "cached": source.cached,
        "extracted": source.extracted,
    }
    if any(counts.values()):
        facts.append(", ".join(f"{count:,} {what}" for what, count in counts.items() if count))
    if settings := source.generation:
        # The JSON has the long texts.
        short = (f"{k}={v}" for k, v in settings.items() if k not in ("template", "system"))
        facts.append("generated with " + ", ".join(short))
    return "; ".join(facts) + "."

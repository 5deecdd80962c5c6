"""Models by benchmarks, as the library, the API and `--json` give it, and as text."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from proctor.model import exports


class Score(BaseModel):
    value: float = Field(description="A fraction, not rounded.")
    ci95: tuple[float, float]
    run: str = Field(description="The id of the run that it is from.")
    step: str | None = Field(description="That run's `step` label.")


class Column(BaseModel):
    """Its scores were all graded on the same tasks, with the same judge and limits."""

    benchmark: str
    metric: str
    conditions: list[str] = Field(
        description="What is unusual about it, or sets it apart from other columns."
    )

    @property
    def heading(self) -> str:
        conditions = f" ({', '.join(self.conditions)})" if self.conditions else ""
        return f"{self.benchmark} {self.metric}{conditions}"


class Row(BaseModel):
    names: list[str] = Field(description="Its value for each key of `by`.")
    scores: list[Score | None] = Field(description="One for each column; null if it has no run.")


class ScoreTable(BaseModel):
    by: list[str] = Field(description="What names the rows: labels, `series` or `name`.")
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = Field(description="Which runs were left out, and what else to beware of.")
    all_rows: list[str] = Field([], description="The names of the rows that can be asked for.")

    def as_text(self) -> list[list[str]]:
        """The headings, and then each row, with percentages and their intervals."""
        lines = [[*self.by, *(column.heading for column in self.columns)]]
        for row in self.rows:
            scores = (
                exports.with_interval(score.value, score.ci95) if score else "-"
                for score in row.scores
            )
            lines.append([*row.names, *scores])
        return lines

    def to_markdown(self) -> str:
        return "".join(exports.markdown_lines(self.as_text(), [exports.CAPTION, *self.notes]))

    def to_latex(self) -> str:
        return "".join(exports.latex_lines(self.as_text(), [exports.CAPTION, *self.notes]))

    def to_csv(self) -> str:
        """Each score is three columns of fractions: its value, and the ends of its interval."""
        return "".join(exports.csv_lines(self._as_numbers()))

    def _as_numbers(self) -> Iterator[list[object]]:
        figures = ("", " ci95_low", " ci95_high")
        yield [*self.by, *(column.heading + one for column in self.columns for one in figures)]
        for row in self.rows:
            cells: list[object] = [*row.names]
            for score in row.scores:
                cells += (score.value, *score.ci95) if score else (None, None, None)
            yield cells

"""The shapes that the OpenAPI document shows."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from proctor.model import DEFAULT_LANGUAGE, Extraction, Judge, Status
from proctor.model.options import MAX_CALL_SAMPLES, RunOptions
from proctor.model.report import Report

FILE = {"type": "string", "format": "binary"}


class SampleRow(BaseModel):
    """Other fields are kept, and come back in the sample's result row."""

    model_config = ConfigDict(extra="allow")
    task_id: str
    completion: str | None


class TaskRow(BaseModel):
    task_id: str
    prompt: str
    test: str = Field(description="Defines `check(candidate)`.")
    entry_point: str


class RunRequest(RunOptions):
    samples: list[SampleRow]
    problems: list[TaskRow] | None = Field(None, description="Your own tasks.")


class PredictionRow(BaseModel):
    row: int = Field(description="Its position in the split, from 0.")
    loglikelihoods: list[float] | None = Field(None, description="One for each ending.")
    token_counts: list[int] | None = Field(None, description="For `acc_tokens`.")
    choice: int | str | None = Field(None, description="A number from 0, a letter, or an answer.")


class ScoreRequest(BaseModel):
    predictions: list[PredictionRow]
    benchmark: str = "hellaswag"
    name: str | None = None
    series: str | None = None
    labels: dict[str, str] = {}


class Failure(BaseModel):
    cause: str = Field(description="The same for like failures.", examples=["NameError: List"])
    input: str | None = None
    expected: str | None = None
    got: str | None = None
    line: int | None = Field(None, description="In the program, which begins with any prompt.")


class TestResult(BaseModel):
    name: str
    passed: bool
    message: str


class ResultRow(SampleRow):
    passed: bool | None = Field(description="Null while the sample is ungraded.")
    result: str = Field(description="In human-eval's words.", examples=["passed", "timed out"])
    status: Status
    detail: str = Field(examples=["assert candidate('x') == 1"])
    seconds: float
    graded_code: str | None = Field(None, description="The program that ran, if it was extracted.")
    tests_passed: int | None = Field(None, description="For `cases`, suites and lists of asserts.")
    tests_total: int | None = None
    failure: Failure | None = Field(None, description="Why it failed, if it did.")
    failing_tests: list[str] | None = Field(None, description="Of a patch: the first 100.")
    log: str | None = Field(None, description="Of a patch that failed: the end of its log.")
    dropped_files: list[str] | None = Field(None, description="Tests that a patch may not change.")
    changed_tests: list[str] | None = Field(None, description="For SWE-bench: those it changed.")
    passed_without_test_changes: bool | None = None
    tests: list[TestResult] | None = Field(None, description="With `feedback`.")
    traceback: str | None = Field(None, description="With `feedback`. Or the compiler's errors.")
    output: str | None = Field(None, description="With `feedback`: what the sample printed.")


class StdinCase(BaseModel):
    stdin: str = ""
    stdout: str


class FunctionCase(BaseModel):
    args: list[Any]
    expected: Any


class OwnTestsRow(BaseModel):
    """With either `test` or `cases`. Other fields come back in the result row."""

    model_config = ConfigDict(extra="allow")
    code: str | list[str] | None = Field(description="Each of a list gets a result row.")
    language: str = DEFAULT_LANGUAGE
    test: str | list[str] | None = Field(
        None, description="Runs after the code, and fails by raising. Each of a list is one test."
    )
    module: str | None = Field(None, description="By which the test imports the code.")
    files: dict[str, str] | None = Field(None, description="Text by path, in the working folder.")
    runner: Literal["pytest", "unittest"] | None = Field(None, description="Default: inferred.")
    environment: str | None = Field(None, description="One that an admin has added.")
    entry_point: str | None = Field(None, description="A function, or `Solution.method`.")
    cases: list[StdinCase] | list[FunctionCase] | None = None
    compare: Literal["lines", "tokens", "livecodebench", "codecontests", "apps"] = "lines"
    tolerance: float | None = Field(None, description="For numbers, absolute or relative.")
    checker: str | None = Field(None, description="Defines `check(stdin, expected, output)`.")
    prelude: Literal["contest"] | None = Field(None, description="Imports to go before the code.")
    timeout: float | None = Field(None, description="Seconds, for this sample.")
    memory: int | None = Field(None, description="MiB, for this sample.")


class GradeRequest(BaseModel):
    samples: list[SampleRow] | list[OwnTestsRow] = Field(max_length=MAX_CALL_SAMPLES)
    problems: list[TaskRow] | None = Field(None, description="Your own tasks.")
    benchmark: str | None = None
    judge: Judge | None = Field(None, description="Default: strict wherever that applies.")
    timeout: float | None = Field(None, description="Seconds for each sample, or for each case.")
    memory: int | None = None
    extract: Extraction = Extraction.AUTO
    cache: bool = False
    environment: str | None = None
    stop_early: bool = Field(False, description="End a sample at its first failing case.")


class GradedRow(ResultRow):
    task_id: str | None = None  # type: ignore[assignment]
    completion: str | None = None
    judge: Judge | None = Field(description="Null where the sample's tests were refused.")


class GradeReply(BaseModel):
    judge: Literal["strict", "standard", "mixed"]
    results: list[GradedRow] = Field(description="In the order of the samples.")


class RunPage(BaseModel):
    runs: list[Report]
    next: str | None = Field(description="The `cursor` of the next page.")


def inline(model: type[BaseModel]) -> dict[str, Any]:
    """A model's schema with no references, for a route whose body FastAPI does not parse."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def resolved(node: Any) -> Any:
        if isinstance(node, list):
            return [resolved(item) for item in node]
        if not isinstance(node, dict):
            return node
        target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {key: resolved(value) for key, value in (target | node).items() if key != "$ref"}

    result: dict[str, Any] = resolved(schema)
    return result


def upload_documentation(request: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    form = {
        "file": {"type": "array", "items": FILE, "description": "The shards of one run."},
        "problems": FILE | {"description": "Your own tasks."},
        "options": {"type": "string", "description": "The options, as a JSON object."},
    }
    in_query = {
        name: (schema.get("anyOf") or [schema])[0] | {"description": schema["description"]}
        for name, schema in inline(RunOptions)["properties"].items()
        if name in request.model_fields and name != "labels"
    }
    if "labels" in request.model_fields:
        pairs = {"type": "array", "items": {"type": "string"}}
        in_query["label"] = pairs | {"description": "KEY=VALUE"}
    return {
        "parameters": [
            {"name": name, "in": "query", "description": schema.pop("description")}
            | {"schema": {key: value for key, value in schema.items() if key != "default"}}
            for name, schema in in_query.items()
        ],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": inline(request), "example": example},
                "application/octet-stream": {"schema": FILE},
                "multipart/form-data": {"schema": {"type": "object", "properties": form}},
            },
        },
    }

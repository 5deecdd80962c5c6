"""Everything that users' programs may rely on, as lines of text that can be compared."""

import importlib
import inspect

import httpx
import typer
from pydantic import BaseModel

from proctor.settings import Settings
from proctor_cli.main import app

# The public names, as docs/reference.md lists them.
NAMES = {
    "proctor": "Client InputError ProctorError Report Unavailable evaluate pass_at_k",
    "proctor.human_eval": "evaluate_functional_correctness",
    "proctor.rewards": "Reward compute_score",
}


def interface(url):
    document = httpx.get(f"{url}/openapi.json").json()
    settings = (f"PROCTOR_{name.upper()}" for name in Settings.model_fields)
    commands = _commands("proctor", typer.main.get_command(app))
    return sorted({*_python(), *commands, *_routes(document), *settings})


def _python():
    for module, names in NAMES.items():
        for name in names.split():
            thing = getattr(importlib.import_module(module), name)
            yield from _described(f"{module}.{name}", thing)


def _described(path, thing):
    yield path
    if inspect.isfunction(thing):
        for position, one in enumerate(inspect.signature(thing).parameters.values()):
            place = position if one.kind is one.POSITIONAL_OR_KEYWORD else one.kind.name.lower()
            yield f"{path}({one.name}) {place}"
            if one.default is not one.empty:
                yield f"{path}({one.name}) optional"
    elif inspect.isclass(thing):
        if issubclass(thing, BaseModel):
            yield from (f"{path}.{name}" for name in thing.model_fields)
        for name, member in _members(thing).items():
            if name == "__init__" or not name.startswith(("_", "model_")):
                yield from _described(f"{path}.{name}", member)


def _members(kind):
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("proctor")]
    return {name: member for base in ours for name, member in vars(base).items()}


def _commands(path, command):
    yield path
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    yield from (f"{path} argument {position}" for position in range(len(arguments)))
    for option in (one for one in command.params if one not in arguments):
        yield from (f"{path} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{path} {name}", inner)


def _routes(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield from (f"{route} {one['name']}" for one in operation.get("parameters", []))
            yield from (f"{route} -> {code}" for code in operation["responses"] if code < "300")
    for name, schema in document["components"]["schemas"].items():
        yield from (f"schema {name}.{field}" for field in schema.get("properties", []))

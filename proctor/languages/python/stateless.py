"""Whether a task's tests leave their process as they found it, whatever a sample answers.

They are admitted by lists. All that such tests can change is in their own namespace, or is the
state of `random`, which the tester seeds again for each sample.
"""

import ast
import builtins
import math

from proctor.sizes import cached_by_size

_MOST_CHARS = 32 << 10
_OF_MODULES = {
    "math": " ".join(dir(math)),
    "string": "ascii_letters ascii_lowercase ascii_uppercase digits punctuation whitespace",
    "copy": "copy deepcopy",
    "random": "seed random randint randrange getrandbits uniform choice choices sample shuffle",
    "itertools": "chain combinations permutations product accumulate groupby",
    "collections": "Counter OrderedDict defaultdict deque",
    "typing": "Any Callable Dict Iterable List Optional Sequence Set Tuple Union",
}
_OF_DATA = [name for kind in (int, float, str, bytes, list, dict, set) for name in dir(kind)]
_ATTRIBUTES = {
    name for name in (*_OF_DATA, *" ".join(_OF_MODULES.values()).split()) if name[0] != "_"
}
_BUILTINS = """
    abs all any bin bool bytes chr complex dict divmod enumerate filter float frozenset hex int
    isinstance iter len list map max min next ord pow print range repr reversed round set sorted str
    sum tuple type zip
"""
# Exceptions and constants are admitted too. Any other name is the tests' own.
_OTHER_BUILTINS = {name for name in dir(builtins) if name[0].islower()} - set(_BUILTINS.split())
_NODES = (
    *(ast.Module, ast.FunctionDef, ast.Lambda, ast.arguments, ast.arg, ast.Return, ast.Pass),
    *(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.NamedExpr, ast.Expr, ast.Assert, ast.Raise),
    *(ast.If, ast.IfExp, ast.For, ast.While, ast.Break, ast.Continue, ast.Try, ast.ExceptHandler),
    *(ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.JoinedStr, ast.FormattedValue),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.comprehension, ast.Starred),
    *(ast.Call, ast.keyword, ast.Subscript, ast.Slice, ast.alias, ast.expr_context),
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare),
    *(ast.operator, ast.boolop, ast.unaryop, ast.cmpop),
)


@cached_by_size(16 << 20, lambda tests, prompt: len(tests) + len(prompt))
def keeps_no_state(tests: str, prompt: str) -> bool:
    """A no only costs time."""
    if len(tests) + len(prompt) > _MOST_CHARS:
        return False
    try:
        # The prompt may end with a bare signature.
        trees = [ast.parse(prompt + " ..." * prompt.rstrip().endswith(":")), ast.parse(tests)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return all(_is_admitted(node) for tree in trees for node in ast.walk(tree))


def _is_admitted(node: ast.AST) -> bool:
    match node:
        case ast.Import(names=aliases):
            return all(alias.name in _OF_MODULES for alias in aliases)
        case ast.ImportFrom(module=module, names=aliases):
            return module in _OF_MODULES and all(alias.name in _ATTRIBUTES for alias in aliases)
        case ast.Attribute(attr=name, ctx=context):
            return name in _ATTRIBUTES and isinstance(context, ast.Load)
        case ast.Name(id=name):
            return not (name in _OTHER_BUILTINS or name.startswith("__"))
    return isinstance(node, _NODES)

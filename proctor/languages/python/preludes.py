"""What runs before a program: a task's files, and the imports that contest judges put there."""

import re

from proctor.model import Task

# In this order, so that `pow` and `open` end up as the built-in ones.
_STARRED = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
_LIVECODEBENCH = [
    *(f"from {module} import *" for module in (*_STARRED, "builtins", "typing")),
    f"import {', '.join(_STARRED)}",
    "sys.setrecursionlimit(50_000)",
    "sys.set_int_max_str_digits(50_000)",
]
_APPS = [
    "import sys, time, itertools, collections, math, fractions, random, heapq",
    "from heapq import *",
    "from itertools import accumulate, product, permutations, combinations",
    "from collections import Counter, OrderedDict, deque, defaultdict, ChainMap",
    "from functools import lru_cache",
    "from math import sqrt, sin, cos, tan, ceil, fabs, floor, gcd, exp, log, log2",
    "from typing import List, Tuple",
    "from sys import stdin, stdout",
    # Its problems and solutions are older than Python's limit on digits.
    "sys.set_int_max_str_digits(0)",
    "sys.setrecursionlimit(600_000)",
]
# LeetCodeDataset's tests, as verl's and rllm's sets hold them, call these by name.
_NODES = """
class ListNode:
    def __init__(self, val=0, next=None):
        self.val, self.next = val, next

class TreeNode:
    def __init__(self, val=0, left=None, right=None):
        self.val, self.left, self.right = val, left, right

def list_node(values):
    head = None
    for value in reversed(values or []):
        head = ListNode(value, head)
    return head

def tree_node(values):
    nodes = [None if value is None else TreeNode(value) for value in values or []]
    children = iter(nodes[1:])
    for node in filter(None, nodes):
        node.left, node.right = next(children, None), next(children, None)
    return nodes[0] if nodes else None

def is_same_list(one, other):
    while one and other and one.val == other.val:
        one, other = one.next, other.next
    return one is None and other is None

def is_same_tree(one, other):
    if one is None or other is None:
        return one is None and other is None
    branches = (is_same_tree(one.left, other.left), is_same_tree(one.right, other.right))
    return one.val == other.val and all(branches)
"""
_WRITES_FILES = """
def __write__(files):
    import os, sys
    for path, text in files:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(text.encode("utf-8", "surrogatepass"))
    sys.path.append(os.getcwd())
    sys.dont_write_bytecode = True
__write__({files!a})
del __write__
"""
_PRELUDES = {
    "": [],
    "livecodebench": _LIVECODEBENCH,
    "apps": _APPS,
    "contest": [*_LIVECODEBENCH, "import time, fractions"],
    "leetcode": [*_LIVECODEBENCH, "import time, fractions", _NODES],
}
OWN = ("contest", "leetcode")  # Those that a task may name.
_WITH_NUMPY = ("apps", *OWN)
_USES_NUMPY = re.compile(r"\bnp\.")


def code_of(name: str, program: str) -> str:
    # numpy takes longer to import than most programs take to run.
    needs_numpy = name in _WITH_NUMPY and _USES_NUMPY.search(program)
    return "\n".join([*_PRELUDES[name], "import numpy as np" if needs_numpy else ""])


def code_for(task: Task, program: str) -> str:
    """For a task whose tests are code."""
    writes_files = _WRITES_FILES.format(files=task.files) if task.files else ""
    return writes_files + (code_of(task.prelude, program) if task.prelude else "")

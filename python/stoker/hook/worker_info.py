"""Whether loading code bears get_worker_info() giving None, as it does outside a worker."""

from __future__ import annotations

import ast
import inspect
from types import FunctionType


def assumes_a_worker(function: FunctionType) -> bool:
    """For a function that names get_worker_info. One whose source is gone is taken to."""
    try:
        source = inspect.getsource(function.__code__)
        # A block lets an indented method parse, whatever the margin of its strings.
        tree = ast.parse(f"if 1:\n{source}" if source[:1].isspace() else source)
    except (OSError, SyntaxError):
        return True
    nodes = list(ast.walk(tree))
    holders = {name for node in nodes for name in _holders_set_by(node)}
    is_read = is_tested = False
    for node in nodes:
        if isinstance(node, ast.Attribute):
            is_read |= _is_the_worker(node.value, holders)
        elif isinstance(node, ast.Assert) and _tests_the_worker(node.test, holders):
            return True
        elif isinstance(node, (ast.If, ast.IfExp)) and _tests_the_worker(node.test, holders):
            if isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise):
                return True
            is_tested = True
        elif isinstance(node, ast.BoolOp):
            is_tested |= _tests_the_worker(node.values[0], holders)
    return is_read and not is_tested


def _holders_set_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Assign) and _is_the_worker(node.value, set()):
        return [ast.unparse(target) for target in node.targets]
    if isinstance(node, (ast.AnnAssign, ast.NamedExpr)) and _is_the_worker(node.value, set()):
        return [ast.unparse(node.target)]
    return []


def _is_the_worker(node: ast.AST | None, holders: set[str]) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith("get_worker_info")
    return isinstance(node, (ast.Name, ast.Attribute)) and ast.unparse(node) in holders


def _tests_the_worker(condition: ast.AST, holders: set[str]) -> bool:
    """`if worker.id == 0` does not: it reads from the worker."""
    if isinstance(condition, ast.Attribute) and _is_the_worker(condition.value, holders):
        return False
    return _is_the_worker(condition, holders) or any(
        _tests_the_worker(part, holders) for part in ast.iter_child_nodes(condition)
    )

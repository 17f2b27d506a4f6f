"""The names through which code can reach state, and whose code it is."""

from __future__ import annotations

import dis
import functools
import os
import sys
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ...core.places import HOOK_FOLDER

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"


class Names(NamedTuple):
    attributes: frozenset[str]  # With strings, which `getattr` may be given.
    variables: frozenset[str]  # Of its module.
    modules: frozenset[str]
    read: frozenset[str]


def is_users_file(file: str) -> bool:
    is_installed = "/site-packages/" in file or "/dist-packages/" in file
    return not is_installed and not file.startswith((_STANDARD_LIBRARY, HOOK_FOLDER, "<frozen"))


def is_users_module(module: Any) -> bool:
    if not issubclass(type(module), ModuleType):
        return False
    variables = object.__getattribute__(module, "__dict__")
    file = variables.get("__file__")
    return variables.get("__name__") == "__main__" or (type(file) is str and is_users_file(file))


def is_users_class(kind: type) -> bool:
    """One whose module is not listed was loaded from a path, as configuration files are."""
    module = sys.modules.get(kind.__module__)
    is_in_python = "__dict__" in dir(kind) and bool(kind.__flags__ & 1 << 9)
    return is_in_python if module is None else is_users_module(module)


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    strings = {each for each in code.co_consts if type(each) is str}
    attributes, variables, modules, read = {*code.co_names, *strings}, set(), set(), set(strings)
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation.endswith(("_GLOBAL", "LOAD_NAME")):
            variables.add(name)
        if operation in ("IMPORT_NAME", "IMPORT_FROM"):
            modules.add(name)
        if operation.startswith("LOAD") and instruction.opcode in dis.hasname:
            read.add(name)
    if "globals" in variables:
        variables |= strings
    if "modules" in attributes:
        modules |= strings
    for inner in code.co_consts:
        if type(inner) is CodeType:
            more = names_in(inner)
            attributes |= more.attributes
            variables |= more.variables
            modules |= more.modules
    return Names(*map(frozenset, (attributes, variables, modules, read)))

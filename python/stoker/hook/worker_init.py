"""Whether a loader can do without its worker_init_fn, judged from its bytecode."""

from __future__ import annotations

import builtins
import dis
from types import FunctionType, ModuleType
from typing import Any

_MODULES = {"numpy", "random", "time", "torch"}
_ATTRIBUTES = {
    "data", "get_state", "get_worker_info", "id", "initial_seed", "manual_seed", "random", "seed",
    "sleep", "utils",
}  # fmt: skip


def only_seeds_or_waits(function: Any) -> bool:
    """Such a function sets up nothing that loading needs. What is not known to be so is not."""
    if type(function) is not FunctionType:
        return False
    try:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # A variable that has no value yet.
        return False
    held = [*enclosed, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return all(map(_is_inert, held)) and all(
        _is_harmless(instruction, function) for instruction in dis.get_instructions(function)
    )


def _is_inert(value: Any) -> bool:
    if type(value) is ModuleType:
        return value.__name__ in _MODULES
    return type(value) in (int, float) or value is int


def _is_harmless(instruction: dis.Instruction, function: FunctionType) -> bool:
    operation, name = instruction.opname, instruction.argval
    if operation == "LOAD_GLOBAL":
        return _is_inert(function.__globals__.get(name, getattr(builtins, name, None)))
    if operation in ("LOAD_ATTR", "LOAD_METHOD"):
        return name in _ATTRIBUTES
    is_local_store = operation.startswith("STORE_FAST")
    return is_local_store or not operation.startswith(("STORE", "DELETE", "IMPORT", "MAKE_FUNC"))

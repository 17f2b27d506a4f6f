"""Notes the state in which a worker finds each random generator that its loading draws from."""

from __future__ import annotations

import sys
from collections import deque
from types import FunctionType
from typing import Any

from ..core.channel import channel
from .loader_settings.state_digest import (
    attributes_of,
    digest,
    generator_state,
    global_generators,
    is_a,
)
from .loader_settings.state_names import is_users_class, is_users_file
from .wrapping import torch

_MOST_OBJECTS = 1000
_MOST_MEMBERS = 40
_MOST_NOTES = 8


def _methods_of(kind: type) -> list[FunctionType]:
    members = [
        each for base in kind.__mro__ if is_users_class(base) for each in vars(base).values()
    ]
    return [each for each in members if type(each) is FunctionType and each.__name__ != "__init__"]


class Generators:
    def __init__(self, dataset: Any) -> None:
        self._is_stream = is_a(dataset, torch.utils.data.IterableDataset)
        self._seeds_itself = False
        self._found = [(name, "", each) for name, each in global_generators().items()]
        self._find(dataset)
        self._first = self._latest = self._states()

    def _states(self) -> list[int | None]:
        return [generator_state(each) for _, _, each in self._found]

    def _find(self, dataset: Any) -> None:
        """Each comes with the expression that leads to it, for the advice."""
        pending = deque([("", "info.dataset", dataset, True)])
        seen = {id(each) for _, _, each in self._found}
        while pending and len(seen) < _MOST_OBJECTS:
            name, path, value, is_users = pending.popleft()
            if id(value) in seen or type(value) in (
                str,
                int,
                float,
                bool,
                type(None),
                type(sys),
                type,
            ):
                continue
            seen.add(id(value))
            if generator_state(value) is not None:
                # A library's stream shares a generator on purpose, to deal its shards out.
                self._found += [(name, path, value)] if is_users or not self._is_stream else []
            elif type(value) in (list, tuple):
                members = enumerate(value) if len(value) <= _MOST_MEMBERS else ()
                pending += ((name, f"{path}[{i}]", each, is_users) for i, each in members)
            else:
                pending += self._parts_of(value, path)

    def _parts_of(self, value: Any, path: str) -> list[tuple[str, str, Any, bool]]:
        is_users = is_users_class(type(value))
        names = [name for name in attributes_of(value) if type(name) is str and name.isidentifier()]
        parts = [(name, f"{path}.{name}", attributes_of(value)[name], is_users) for name in names]
        if is_a(value, torch.nn.Module):
            children = attributes_of(value).get("_modules", {}).items()
            parts += [(n, f"{path}.get_submodule({n!r})", each, False) for n, each in children]
        if is_users:
            parts += [
                (n, f"{path}.{n}", each, True)
                for n, each in vars(type(value)).items()
                if n[0] != "_" and not callable(each)
            ]
        for function in [value] if type(value) is FunctionType else _methods_of(type(value)):
            if is_users_file(function.__code__.co_filename):
                used, known = function.__code__.co_names, function.__globals__
                self._seeds_itself |= "manual_seed" in used or (
                    "seed" in used and "default_rng" not in used
                )
                module = f"sys.modules[{known.get('__name__')!r}]"
                parts += [
                    (name, f"{module}.{name}", known[name], True) for name in used if name in known
                ]
        return parts

    def after_fetch(self, number: int, worker: int, set_up: Any, indices: Any) -> bool:
        """Returns whether it wants the next fetch too: a stream's first may only shuffle."""
        before, self._latest = self._latest, self._states()
        if self._is_stream and (self._seeds_itself or number == 1):
            return not self._seeds_itself
        # If loading seeds it, what counts is where that leaves it, whatever the items.
        states = self._latest if self._seeds_itself else self._first
        items = digest(indices) if self._seeds_itself else None
        drawn = [i for i, state in enumerate(self._latest) if state != before[i]]
        for i in drawn[:_MOST_NOTES]:
            name, path, generator = self._found[i]
            code = set_up.__code__ if type(set_up) is FunctionType and not path else None
            place = code and {"file": code.co_filename, "line": code.co_firstlineno}
            bits = getattr(generator, "bit_generator", None)
            kind = "numpy" if bits else "torch" if is_a(generator, torch.Generator) else "seed"
            channel.note(
                "generator",
                name=name,
                path=path,
                kind=kind,
                state=states[i],
                items=items,
                worker=worker,
                **place or {},
            )
        return False

"""Finds everything that loading can reach, and sets a watch on each part.

The live objects are followed, through containers, closures, classes and modules. Of the user's
objects and modules only what loading has a name for is followed, or the trainer's step counter
would count as the data set's.
"""

from __future__ import annotations

import functools
import io
import itertools
import mmap
import operator
import os
import sys
from collections import deque
from collections.abc import Callable, Collection
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from ..wrapping import torch
from . import state_digest as values
from .state_digest import COLLECTIONS, SCALARS, attributes_of, is_a
from .state_names import is_users_class, is_users_file, is_users_module, names_in
from .state_watches import MOST_MEMBERS, Members, Memory, Place, Reading, Rows, Variables, Watch

_ROWS_FOLLOWED = 4
_LARGEST_MAPPED_FILE = 1 << 24  # Reading all of a larger one would cost more than workers save.
_REFLECTION = {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple", "deepcopy", "eval"}
_NOT_LOADING = {"__init__", "__post_init__", "__del__", "__repr__", "__getstate__", "__setstate__"}
_NOT_DATA = {"logging", "threading", "_thread", "weakref", "typing", "abc", "_abc", "re", "enum"}
_FILES = (io.FileIO, io.BufferedReader, io.BufferedWriter, io.BufferedRandom)
_CACHED_FUNCTION = type(functools.lru_cache(print))


def _pairs(mapping: Any) -> list[Any]:
    return list(itertools.chain.from_iterable(list(dict.items(mapping))))


def enclosed_by(function: FunctionType) -> dict[str, Any]:
    found = {"__defaults__": function.__defaults__, "__kwdefaults__": function.__kwdefaults__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=False):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # It has no value yet.
            continue
    return found


def _is_large_mapped_file(value: Any) -> bool:
    extent = values.extent_of(value)
    if len(values.memory_of(value) or b"") <= _LARGEST_MAPPED_FILE:
        return False
    if extent is None:
        return is_a(value, mmap.mmap)
    with open("/proc/self/maps", "rb") as maps:
        for span, *_, path in map(bytes.split, maps):
            low, high = (int(each, 16) for each in span.split(b"-"))
            if low <= extent[0] < high:
                return path.startswith(b"/") and not path.startswith(b"/dev/")
    return False


class Reach:
    def __init__(self) -> None:
        self.watches: list[Watch] = []
        self.files: list[Any] = []
        self.databases: list[Any] = []
        self.holds_handles = False
        self.code: set[CodeType] = set()
        generators = values.global_generators().values()
        self._seen = {id(each): each for each in (*generators, sys.stdout, sys.stderr)}
        self._names: set[str] = set()
        self._reflects = False
        self._queue: deque[tuple[Any, Place, bool]] = deque()
        self._scopes: list[tuple[Callable[[], dict[str, Any]], Callable[[str], Place]]] = []
        self._long: list[tuple[Any, Place]] = []

    def follow(self, value: Any, place: Place) -> None:
        self._queue.append((value, place, False))
        while self._queue:
            known = len(self._names)
            while self._queue:
                self._visit(*self._queue.popleft())
            if len(self._names) > known:  # New names open more of what was already visited.
                for read, place_of in self._scopes:
                    self._queue += [(each, place_of(name), False) for name, each in read().items()]
        self.watches += [Variables(*scope) for scope in self._scopes]
        watched = frozenset(self._seen)
        self.watches += [Rows(*each, watched) for each in self._long]
        self._scopes, self._long = [], []

    def _visit(self, value: Any, place: Place, is_lent: bool) -> None:
        """`is_lent` if a library holds it, whose code may read any of its attributes."""
        kind = type(value)
        if kind is str and len(value) < 64:
            self._names.add(value)
        if kind in SCALARS or id(value) in self._seen or kind in (CodeType, FrameType):
            return
        self._seen[id(value)] = value
        if str(kind.__module__).partition(".")[0] in _NOT_DATA and not is_a(value, type):
            return
        if is_a(value, ModuleType):
            self._visit_module(value)
        elif is_a(value, type):
            self._visit_class(value, {"__init__"})
        elif kind is FunctionType:
            self._visit_function(value, place)
        elif kind is MethodType:
            self._queue.append((value.__func__, place, False))
            self._visit_owner_of_method(value.__self__, place)
        elif kind in (staticmethod, classmethod, property):
            self._queue += [(part, place, False) for part in values.hidden_parts(value)]
        elif not self._visit_leaf(value, place):
            self._visit_object(value, place, is_lent, has_all_methods=True)

    def _visit_owner_of_method(self, owner: Any, place: Place) -> None:
        """It may be the whole training program, of which only one method collates."""
        if id(owner) in self._seen or is_a(owner, type) or not is_users_class(type(owner)):
            self._queue.append((owner, place, False))
        else:
            self._seen[id(owner)] = owner
            self._visit_object(owner, place, is_lent=False, has_all_methods=False)

    def _visit_leaf(self, value: Any, place: Place) -> bool:
        kind = type(value)
        self.holds_handles |= hasattr(kind, "close") or hasattr(kind, "flush")
        if values.generator_state(value) is not None:
            self._ask(lambda: values.generator_state(value), Place(place.name), "generator")
        elif kind is io.TextIOWrapper:
            self._queue.append((value.buffer, place, False))
        elif kind in (*_FILES, io.BytesIO, io.StringIO):
            self.files += [value] if kind in _FILES else []
            self._ask(value.tell, Place(place.name), "position")
        elif values.memory_of(value) is not None:
            if not _is_large_mapped_file(value):
                self.watches.append(Memory(value, Place(place.name)))
            if kind is mmap.mmap:
                self._ask(value.tell, place, "position")
        elif values.is_array(value):
            self._long.append((value, place))
        elif is_a(value, torch.Tensor):
            self._ask(lambda: values.digest(value), place)
        elif kind is _CACHED_FUNCTION:
            self._ask(lambda: value.cache_info().currsize, place)
            self._queue.append((value.__wrapped__, place, False))
        elif kind is itertools.count:
            self._ask(lambda: repr(value), place)
        elif (database := sys.modules.get("sqlite3")) and is_a(value, database.Connection):
            self.databases.append(value)
            self._ask(lambda: value.total_changes, place)
        else:
            if kind.__module__ == "builtins" and hasattr(kind, "__length_hint__"):
                self._ask(lambda: operator.length_hint(value), place)
            return kind.__module__ == "numpy" or kind.__module__.startswith("pathlib")
        return True

    def _ask(self, read: Callable[[], Any], place: Place, kind: str = "value") -> None:
        self.watches.append(Reading(read, place, kind))

    def _visit_object(self, value: Any, place: Place, is_lent: bool, has_all_methods: bool) -> None:
        kind = type(value)
        is_users = is_users_class(kind)
        is_container = is_a(value, (dict, *COLLECTIONS))
        if is_container:
            self._visit_container(value, place, is_lent)
        elif parts := values.hidden_parts(value):
            self.watches.append(Members(value, values.hidden_parts, place))
            self._queue += [(part, place, True) for part in parts if type(part) is not ModuleType]
        if not kind.__dictoffset__ and not attributes_of(value) and not is_users:
            return
        self._visit_class(kind, set(dir(kind)) - _NOT_LOADING if has_all_methods else ())
        is_selective = (is_users or kind.__name__.endswith("Namespace")) and not is_lent

        def is_followed(name: str) -> bool:
            if is_selective:
                return self._reflects or name in self._names
            return is_users or not (name.startswith("_") and "cache" in name)

        def place_of(name: str) -> Place:
            if is_users or not name.startswith("_"):
                return Place(name, place.is_private and not is_users)
            return Place(place.name, True)

        def read() -> dict[str, Any]:
            attributes = list(attributes_of(value).items())
            return {name: each for name, each in attributes if is_followed(str(name))}

        self._add_scope(read, place_of, is_lent=not is_users)

    def _visit_container(self, value: Any, place: Place, is_lent: bool) -> None:
        if is_a(value, dict) and dict.get(value, "__builtins__") is not None:
            return  # A module's variables, which a running generator refers to.
        read = _pairs if is_a(value, dict) else values.members_of
        members = read(value)
        is_of_stages = members and (
            callable(members[-1]) or is_a(members[-1], torch.utils.data.Dataset)
        )
        if len(members) <= MOST_MEMBERS or is_of_stages:
            if not is_a(value, (tuple, frozenset)):
                self.watches.append(Members(value, read, place))
        else:
            # Followed one of each type, since a row's digest shows no code and no handle.
            members = [*{type(each): each for each in members}.values(), *members[:_ROWS_FOLLOWED]]
            self._long.append((value, place))
        self._queue += [(each, place, is_lent) for each in members]

    def _visit_class(self, kind: type, methods: Collection[str]) -> None:
        if not is_users_class(kind):
            self._visit_module(sys.modules.get(kind.__module__))
            return
        for base in kind.__mro__[:-1]:
            if (mark := hash((id(base), frozenset(methods)))) not in self._seen:
                self._seen[mark] = base
                named = methods if is_users_class(base) else ()
                self._add_scope(functools.partial(self._members_of_class, base, named), Place)

    def _members_of_class(self, kind: type, methods: Collection[str]) -> dict[str, Any]:
        def is_followed(name: str, member: Any) -> bool:
            is_method = type(member) in (FunctionType, property, staticmethod, classmethod)
            if name.startswith("__"):
                return is_method and (name in methods or name not in _NOT_LOADING)
            return name in self._names or (name in methods if is_method else self._reflects)

        return {name: each for name, each in list(vars(kind).items()) if is_followed(name, each)}

    def _visit_function(self, function: FunctionType, place: Place) -> None:
        code, variables = function.__code__, function.__globals__
        is_users = is_users_file(code.co_filename)
        names = names_in(code)
        self.code.add(code)
        self._names |= names.attributes
        if function.__closure__ or function.__defaults__ or function.__kwdefaults__:
            self._add_scope(
                lambda: {n: each for n, each in enclosed_by(function).items() if n != "__class__"},
                lambda name: Place(place.name if name.startswith("__") else name, not is_users),
            )
        if not is_users:
            self._visit_module(sys.modules.get(function.__module__))
            return
        self._reflects |= not _REFLECTION.isdisjoint(names.attributes)
        self._add_scope(lambda: {n: variables[n] for n in names.variables if n in variables}, Place)
        self._add_scope(lambda: dict(vars(function)), Place)
        self._queue += [(sys.modules.get(name), place, False) for name in names.modules]

    def _visit_module(self, module: Any) -> None:
        if not is_a(module, ModuleType) or ~id(module) in self._seen:
            return
        self._seen[~id(module)] = module
        variables = attributes_of(module)
        package = str(variables.get("__name__")).partition(".")[0]
        if is_users_module(module):
            self._add_scope(lambda: self._named_in(variables), Place)
        elif module is os:
            self._add_scope(lambda: self._named_in(os.environ), Place)
        elif "-packages/" in str(variables.get("__file__")) and package not in ("torch", "numpy"):
            # The user's own code may be installed too. Its public options are watched.
            options = [
                name
                for name, each in list(variables.items())
                if not name.startswith("_")
                and (type(each) in SCALARS or values.generator_state(each) is not None)
            ]
            self._add_scope(lambda: {name: variables.get(name) for name in options}, Place)

    def _named_in(self, variables: Any) -> dict[str, Any]:
        names = self._names.intersection(variables)
        return {name: variables[name] for name in names if not name.startswith("__")}

    def _add_scope(
        self,
        read: Callable[[], dict[str, Any]],
        place_of: Callable[[str], Place],
        is_lent: bool = False,
    ) -> None:
        self._scopes.append((read, place_of))
        self._queue += [(each, place_of(name), is_lent) for name, each in read().items()]

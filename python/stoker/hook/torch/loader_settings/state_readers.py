"""Whether the rest of the job can read something that loading changes.

A cache and a tally look alike while they are filled. They differ in who has a name for them.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from .state_digest import COLLECTIONS, SCALARS, attributes_of, is_a, memory_of
from .state_names import is_users_file, names_in
from .state_reach import enclosed_by
from .state_watches import Difference


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if is_users_file(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def _functions_outside(loading: set[CodeType]) -> list[FunctionType]:
    return [
        each
        for each in gc.get_objects()
        if type(each) is FunctionType
        and is_users_file(each.__code__.co_filename)
        and each.__code__ not in loading
        and not each.__code__.co_name.startswith("__")
    ]


def _names_read_by(functions: list[FunctionType], loading: set[CodeType]) -> set[str]:
    others = {each.__code__ for each in functions} | {frame.f_code for frame in _frames()}
    names: set[str] = set()
    while others:  # The data set's own methods count once other code calls them.
        names.update(*(names_in(code).read for code in others))
        others = {code for code in loading if code.co_name in names and code.co_name[:2] != "__"}
        others = {code for code in others if is_users_file(code.co_filename)}
        loading = loading - others
    return names


def _is_data(value: Any) -> bool:
    """A handle that is opened at the first fetch is no result, and nor is a table of them."""
    if is_a(value, dict):
        return any(map(_is_data, dict.values(value)))
    if is_a(value, COLLECTIONS):
        return any(_is_data(each) for each in value if each is not None)
    is_number = type(value) in SCALARS or type(value).__module__ == "numpy"
    return not hasattr(type(value), "flush") and (is_number or memory_of(value) is not None)


def _other_names_of(value: Any) -> set[str]:
    if type(value) in SCALARS:
        return set()
    holders = [
        each if type(each) is dict else attributes_of(each) for each in gc.get_referrers(value)
    ]
    holders += [frame.f_globals for frame in _frames()]
    return {name for holder in holders for name, each in list(holder.items()) if each is value}


def read_outside(changes: list[Difference], loading: set[CodeType]) -> str | None:
    """The name of the first that is. Call in a forked process, since this reads frames' locals."""
    changes = [each for each in changes if each.kind != "position" and _is_data(each.value)]
    if not changes:
        return None
    functions = _functions_outside(loading)
    names = _names_read_by(functions, loading)
    scopes = [frame.f_locals for frame in _frames() if frame.f_locals is not frame.f_globals]
    held = [each for scope in (*scopes, *map(enclosed_by, functions)) for each in scope.values()]
    for place, _, value in changes:
        is_local = type(value) not in SCALARS and any(each is value for each in held)
        if is_local or names & {place.name, *_other_names_of(value)}:
            return place.name
    return None

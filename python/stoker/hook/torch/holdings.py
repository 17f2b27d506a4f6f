"""Counts what the user's variables hold."""

from __future__ import annotations

import functools
import sys
from collections import deque
from itertools import islice
from types import FrameType
from typing import Any, NamedTuple

from ..core.places import is_users
from .batches import as_plain_tensors, is_dense, tensors_in
from .graph_walk import nodes_behind
from .loader_settings.state_digest import attributes_of, hidden_parts, is_a, is_array
from .loader_settings.state_names import is_users_class
from .model import models
from .wrapping import torch

_MOST_OBJECTS = 5000
_MOST_MEMBERS = 64
_DEEPEST = 4
_HAS_FAST_LOCALS = 1
_CachedFunction = type(functools.cache(int))


class Holding(NamedTuple):
    name: str
    items: int
    item_bytes: int
    has_graphs: bool
    is_on_host: bool
    may_be_cache: bool
    most_items: int | None = None


def _users_variables() -> list[tuple[str, Any]]:
    variables: list[tuple[str, Any]] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if is_users(frame):
            own = frame.f_locals
            variables += [*own.items(), *frame.f_globals.items()]
            # Before 3.13 this is a copy, which would keep the step's tensors alive.
            if (
                frame.f_code.co_flags & _HAS_FAST_LOCALS
                and type(own) is dict
                and sys.getrefcount(own) <= 3
            ):
                own.clear()
        frame = frame.f_back
    return variables


def weigh(item: Any, opens_objects: bool = False) -> tuple[int, bool, bool]:
    """Its bytes, whether it holds an autograd graph, and whether all of it is on the host."""
    tensors = [each for _, each in tensors_in(item, opens_objects) if is_dense(each)]
    parts = [item, *(item[:_MOST_MEMBERS] if type(item) in (list, tuple) else ())]
    size = sum(
        each.nbytes
        if is_array(each)
        else len(each)
        if type(each) in (bytes, bytearray, str, list)
        else 0
        for each in parts
    )
    size += sum(each.numel() * each.element_size() for each in tensors)
    has_graphs = any(each.grad_fn is not None for each in tensors)
    return size, has_graphs, all(each.device.type == "cpu" for each in tensors)


def _results_kept_by(function: Any) -> list[dict[Any, Any]]:
    parts = hidden_parts(function) if function.cache_info().maxsize is None else []
    return [each for each in parts if type(each) is dict]


def _count_holdings() -> dict[str, Holding]:
    """By the path to each. Only built-in containers are opened, so none of the user's code runs."""
    holdings: dict[str, Holding] = {}
    # Under a trainer, no variable of the user's need hold the model.
    roots = [*_users_variables(), *((f"model {id(each)}", each) for each in models.roots())]
    pending = deque((name, name, each, 0, False) for name, each in roots if str(name)[:1] != "_")
    seen: set[int] = set()
    while pending and len(seen) < _MOST_OBJECTS:
        path, name, value, depth, in_data = pending.popleft()
        if id(value) in seen or is_a(value, type(sys)):
            continue
        seen.add(id(value))
        in_data = in_data or is_a(value, (torch.utils.data.Dataset, _CachedFunction))
        parts: list[tuple[Any, str, Any]] = []
        if is_a(value, torch.Tensor):
            if value.grad_fn is not None:
                holdings[path] = Holding(name, len(nodes_behind(value)), 0, True, False, False)
        elif base := next((kind for kind in (dict, list, deque) if is_a(value, kind)), None):
            members: Any = dict.values(value) if base is dict else value
            count = base.__len__(value)
            last = next(reversed(members) if base is dict else base.__reversed__(value), None)
            holdings[path] = Holding(
                name,
                count,
                *weigh(last),
                in_data and base is dict,
                value.maxlen if base is deque else None,
            )
            if base is dict and count <= _MOST_MEMBERS:
                parts = [(i, name, each) for i, each in enumerate(islice(members, _MOST_MEMBERS))]
        elif is_a(value, type):
            methods = list(vars(value).items()) if is_users_class(value) else []
            parts = [(key, key, each) for key, each in methods if type(each) is _CachedFunction]
        elif type(value) is _CachedFunction:
            parts = [("cache", name, each) for each in _results_kept_by(value)]
        elif is_users_class(type(value)) or is_a(value, torch.utils.data.DataLoader):
            parts = [(key, key, each) for key, each in list(attributes_of(value).items())]
            parts.append(("class", name, type(value)))
        if depth < _DEEPEST:
            pending += (
                (f"{path}.{key}", own, each, depth + 1, in_data) for key, own, each in parts
            )
    return holdings


def holdings_now() -> dict[str, Holding]:
    try:
        with as_plain_tensors():
            return _count_holdings()
    except Exception:
        return {}  # Another thread changed a container. The growth is seen all the same.

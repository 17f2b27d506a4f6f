"""Applies the `loader.*` settings to each DataLoader, when a pass over it starts."""

from __future__ import annotations

import functools
import weakref
from typing import Any

from ...core.guard import hide_this_frame
from ...core.places import calling_place
from ...core.settings import wanted
from .guarded_pass import GuardedPass
from .native import NativePlan
from .plan import Plan, restore_own_layout

# Kept apart from the loaders, since frameworks rebuild loaders from their attributes.
_plans: dict[int, Plan] = {}
_native_plans: dict[int, NativePlan] = {}


def install(loader_class: Any) -> None:
    original_init, original_iter = loader_class.__init__, loader_class.__iter__

    @functools.wraps(original_init)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        try:
            original_init(self, *args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            raise
        place = calling_place()
        keys = _keys_for(place)
        if wanted.get(native := keys.pop("native", "")) == "true":
            _native_plans[id(self)] = NativePlan(native, place)
            weakref.finalize(self, _native_plans.pop, id(self), None).atexit = False
        if keys:
            _plans[id(self)] = Plan(keys, place)
            weakref.finalize(self, _plans.pop, id(self), None).atexit = False
        restore_own_layout(self)

    @functools.wraps(original_iter)
    def begin_pass(self: Any) -> Any:
        try:
            native = _native_plans.get(id(self))
            if native and (begun := native.begin_pass(self)) is not None:
                return begun
            plan = _plans.get(id(self))
            if plan is None:
                restore_own_layout(self)  # It may be a copy of a changed one.
                return original_iter(self)
            plan.prepare(self)
            if plan.change.own == plan.change.new and plan.idle_workers is None:
                return original_iter(self)
            return GuardedPass(self, plan)
        except BaseException as error:
            hide_this_frame(error)
            raise

    loader_class.__init__, loader_class.__iter__ = init, begin_pass


def _keys_for(place: dict[str, Any]) -> dict[str, str]:
    """The key that sets each attribute of a loader made here. The longest is the most exact."""
    here = f"/{place.get('file')}:{place.get('line')}"
    keys = {}
    for key in sorted(wanted, key=len):
        address, _, attribute = key.removeprefix("loader.").rpartition(".")
        if key.startswith("loader.") and (
            not address or here.endswith("/" + address.removeprefix("./"))
        ):
            keys[attribute] = key
    return keys

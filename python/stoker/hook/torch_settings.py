"""The settings that are PyTorch's."""

from __future__ import annotations

import functools
import gc
import os
import sys
from typing import Any

from .guard import hide_this_frame
from .places import calling_place
from .settings import note_applied, refuse, wanted
from .worker_hazards import hazard_of_persisting, hazard_of_workers


def install(torch: Any) -> None:
    if any(key.startswith("loader.") for key in wanted):
        _configure_new_loaders(torch.utils.data.DataLoader)
    if "threads.torch" in wanted:
        _hold_threads(torch, int(wanted["threads.torch"]))
    if "debug.anomaly_detection" in wanted:
        _keep_anomaly_detection_off(torch)
    if wanted.get("gc.freeze") == "true":
        _freeze_when_training(torch, sys.modules["torch.optim.optimizer"])


def _configure_new_loaders(loader_class: Any) -> None:
    original = loader_class.__init__

    @functools.wraps(original)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        try:
            original(self, *args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            raise
        place = calling_place()
        keys = _keys_for(place)
        try:
            # Past __setattr__, which forbids some of these once the loader is made.
            vars(self).update(_changes_to(self, keys, place))
        except Exception as error:
            for key in keys.values():
                refuse(key, f"Stoker could not check the loader ({type(error).__name__})")

    loader_class.__init__ = init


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


def _changes_to(loader: Any, keys: dict[str, str], place: dict[str, Any]) -> dict[str, Any]:
    subject = f"the loader at {os.path.basename(place.get('file', '?'))}:{place.get('line', '?')}"
    changes: dict[str, Any] = {}

    def take(attribute: str, value: Any, hazard: str | None) -> None:
        if hazard:
            refuse(keys[attribute], f"{subject} {hazard}")
        else:
            changes[attribute] = value
            note_applied(keys[attribute])

    asked = {attribute: wanted[key] for attribute, key in keys.items()}
    if "num_workers" in asked:
        count = int(asked["num_workers"])
        take("num_workers", count, hazard_of_workers(loader, count))
    workers = changes.get("num_workers", loader.num_workers)
    idle = None if workers else "has no workers"
    if "prefetch_factor" in asked:
        take("prefetch_factor", int(asked["prefetch_factor"]), idle)
    if "persistent_workers" in asked:
        persists = asked["persistent_workers"] == "true"
        hazard = (idle or hazard_of_persisting(loader)) if persists else None
        take("persistent_workers", persists, hazard)
    if "pin_memory" in asked:
        take("pin_memory", asked["pin_memory"] == "true", None)

    if workers and loader.prefetch_factor is None:
        changes.setdefault("prefetch_factor", 2)
    if not workers and loader.num_workers:
        changes.update(prefetch_factor=None, persistent_workers=False, timeout=0)
        changes["_DataLoader__multiprocessing_context"] = None
    return changes


def _hold_threads(torch: Any, threads: int) -> None:
    """The environment gives the first count. This overrules the script, but not a worker's 1."""
    original = torch.set_num_threads

    def set_num_threads(count: int) -> None:
        is_torchs = str(sys._getframe(1).f_globals.get("__name__")).startswith("torch.")
        in_worker = torch.utils.data.get_worker_info() is not None
        original(count if is_torchs or in_worker else threads)

    torch.set_num_threads = set_num_threads
    note_applied("threads.torch")


def _keep_anomaly_detection_off(torch: Any) -> None:
    original = torch.set_anomaly_enabled

    def set_anomaly_enabled(enabled: bool, *args: Any, **kwargs: Any) -> None:
        if enabled:
            note_applied("debug.anomaly_detection")
        original(False, *args, **kwargs)

    torch.set_anomaly_enabled = set_anomaly_enabled


def _freeze_when_training(torch: Any, optimizers: Any) -> None:
    frozen = False

    def after_update(*_: Any) -> None:
        nonlocal frozen
        if not frozen and not torch.compiler.is_compiling():
            frozen = True
            gc.freeze()
            note_applied("gc.freeze")

    if hasattr(optimizers, "register_optimizer_step_post_hook"):
        optimizers.register_optimizer_step_post_hook(after_update)

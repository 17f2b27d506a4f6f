"""Finds the models being trained, counts their parameters, and notices when they change."""

from __future__ import annotations

import gc
import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any

from ..core.channel import channel
from ..core.ending import on_removal
from ..core.options import options
from . import parallel
from .device import timer
from .wrapping import callback, observe, torch

# A second model, such as a GAN's generator, may get its first gradients a few passes in.
_SURVEYED_PASSES = (1, 3, 12)
_SURVEYED_BATCH = 3
_MOST_MODULES = 40
_WRAPPED_AS = ("module", "_orig_mod", "_fsdp_wrapped_module")


def _children(module: Any) -> list[tuple[str, Any]]:
    return [(name, child) for name, child in module._modules.items() if child is not None]


def _parameters(module: Any, visited: set[int]) -> Iterator[Any]:
    """Not `module.parameters()`, which the user may have overridden."""
    if id(module) not in visited:
        visited.add(id(module))
        for _, parameter in module._parameters.items():
            if parameter is not None and not torch.nn.parameter.is_lazy(parameter):
                yield parameter
        for _, child in _children(module):
            yield from _parameters(child, visited)


def _distinct_parameters(*modules: Any) -> list[Any]:
    return list({id(p): p for module in modules for p in _parameters(module, set())}.values())


def _has_gradient(parameter: Any) -> bool:
    return parameter is not None and parameter.is_leaf and parameter.grad is not None


def _can_learn(module: Any) -> bool:
    return any(parameter.requires_grad for parameter in _parameters(module, set()))


def _counts(parameters: list[Any]) -> tuple[int, int]:
    # Under ZeRO stage 3 a parameter is empty between its uses.
    sizes = [(vars(p).get("ds_numel") or p.numel(), p.requires_grad) for p in parameters]
    return sum(size for size, _ in sizes), sum(size for size, learns in sizes if learns)


def _label(name: str, module: Any) -> str:
    return f"{type(module).__name__}[{name}]" if name.isdigit() else name


def _unwrapped(module: Any) -> Any:
    while len(children := _children(module)) == 1 and children[0][0] in _WRAPPED_AS:
        module = children[0][1]
    return module


class Models:
    def __init__(self) -> None:
        self.surveying = True
        self.watches_weights = False
        self._modules: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._trained: set[int] = set()
        self._reported: dict[str, Any] = {}
        self._passes = 0
        self._batches = 0
        self._watched: tuple[weakref.ref[Any], str] | None = None
        self._watched_version = 0

    def register(self, module: Any, *_: Any) -> None:
        self._modules[id(module)] = module

    def after_backward(self, accumulated: bool) -> None:
        if not accumulated:
            self.after_batch()  # It leaves no gradients to recognise a trained model by.
            return
        self._passes += 1
        self.surveying = self._passes < _SURVEYED_PASSES[-1]
        if self._passes in _SURVEYED_PASSES:
            self._survey()

    def after_batch(self) -> None:
        self._batches += 1
        if self._batches == _SURVEYED_BATCH and not self._passes:
            self._survey()

    def count_from_optimizer(self, optimizer: Any) -> None:
        """For parameters that belong to no module."""
        if not self._reported:
            held = [p for group in optimizer.param_groups for p in group["params"]]
            total, trainable = _counts(held)
            self._report({"parameters": total, "trainable": trainable})
            timer.choose_device({p.device for p in held})

    def weights_changed(self) -> bool:
        """Reveals updates by a compiled optimizer, whose hooks do not run."""
        if self._watched is None:
            return False
        module = self._watched[0]()
        parameter = None if module is None else module._parameters.get(self._watched[1])
        if parameter is None or parameter._version == self._watched_version:
            return False
        self._watched_version = parameter._version
        return True

    def roots(self) -> list[Any]:
        modules = [m for m in self._modules.values() if "_modules" in m.__dict__]
        inner = {id(child) for module in modules for _, child in _children(module)}
        roots = [_unwrapped(module) for module in modules if id(module) not in inner]
        # torch.compile's graphs are modules too, which share the model's parameters.
        return [root for root in roots if not isinstance(root, torch.fx.GraphModule)] or roots

    def _survey(self) -> None:
        roots = self.roots()
        for root in roots:
            if any(map(_has_gradient, _parameters(root, set()))):
                self._trained.add(id(root))
        if self._passes:
            # ZeRO, and updates inside the backward pass, leave no gradients behind.
            trained = self._trained or {id(root) for root in roots if _can_learn(root)}
            roots = list({id(root): root for root in roots if id(root) in trained}.values())
            parallel.report(list(self._modules.values()), _distinct_parameters(*roots))
        parameters = _distinct_parameters(*roots)
        timer.choose_device({p.device for p in parameters})
        self._watch_a_trained_parameter()
        _report_process(parameters)
        if not parameters:
            return
        named = _children(roots[0]) if len(roots) == 1 else [(type(r).__name__, r) for r in roots]
        rows = [(_counts(_distinct_parameters(m)), _label(name, m)) for name, m in named]
        rows = sorted((row for row in rows if row[0][0]), key=lambda row: -row[0][0])
        total, trainable = _counts(parameters)
        fields: dict[str, Any] = {
            "name": " + ".join(type(root).__name__ for root in roots[:4]),
            "parameters": total,
            "trainable": trainable,
        }
        for index, ((total, trainable), name) in enumerate(rows[:_MOST_MODULES]):
            fields[f"module{index}"] = f"{total} {trainable} {name}"
        self._report(fields)

    def _watch_a_trained_parameter(self) -> None:
        # Through its module: a weak reference to a tensor would stop Module.to from swapping it.
        for module in self._modules.values():
            parameters = module.__dict__.get("_parameters")
            for name, parameter in parameters.items() if isinstance(parameters, dict) else ():
                if self._watched is None and _has_gradient(parameter):
                    self._watched = weakref.ref(module), name
                    self._watched_version = parameter._version
                    return

    def _report(self, fields: dict[str, Any]) -> None:
        if fields != self._reported:
            self._reported = fields
            channel.note("model", **fields)


def _report_process(parameters: list[Any]) -> None:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    channel.note_once(
        "trainer",
        rank=torch.distributed.get_rank() if distributed else os.environ.get("RANK"),
        world_size=torch.distributed.get_world_size() if distributed else None,
        threads=torch.get_num_threads(),
        dtype=parameters[0].dtype if parameters else None,
        visible_gpus="none" if visible == "" else visible,
        gpu_build=bool(torch.version.cuda or torch.version.hip),
        free_threaded=not getattr(sys, "_is_gil_enabled", lambda: True)() or None,
        launch_blocking=os.environ.get("CUDA_LAUNCH_BLOCKING") == "1",
    )


models = Models()


def install() -> None:
    hooks = torch.nn.modules.module
    for name in ("module", "parameter"):
        register = getattr(hooks, f"register_module_{name}_registration_hook", None)
        if register:
            on_removal(register(callback(models.register)).remove)
    # Copied and unpickled modules skip those hooks.
    observe(torch.nn.Module, "__setstate__", lambda args, _: models.register(args[0]))
    if "starts_late" in options:
        for each in gc.get_objects():
            if issubclass(type(each), torch.nn.Module):
                models.register(each)

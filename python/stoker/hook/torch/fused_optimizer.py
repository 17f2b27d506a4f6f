"""`optimizer.fused`. The flag is set only during an update, so checkpoints do not hold it."""

from __future__ import annotations

import sys
import weakref
from typing import Any

from ..core.settings import note_applied, refuse
from .wrapping import is_tracing, torch

_KEY = "optimizer.fused"
_FIRST_FUSED_ON_CPU = (2, 4)

_can_fuse: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()
_users_flags: dict[int, list[tuple[Any, Any]]] = {}


def _layout(tensor: Any) -> list[int]:
    """The stride of an axis of one element means nothing, though CUDA's check may compare it."""
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride for size, stride in pairs if size > 1 or tensor.is_cuda]


def _obstacle(optimizer: Any) -> str | None:
    groups = optimizer.param_groups
    kinds = (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
    if type(optimizer) not in kinds or not all("fused" in group for group in groups):
        return f"{type(optimizer).__name__} has no fused form in this PyTorch"
    if any(group["fused"] for group in groups):
        return "the optimizer is fused already"
    if any(group.get("differentiable") or group.get("capturable") for group in groups):
        return "the optimizer is differentiable or captured in a graph"
    for parameter in (each for group in groups for each in group["params"]):
        if type(parameter) is not torch.nn.Parameter or not parameter.is_floating_point():
            return "the parameters are not plain floating-point tensors"
        if not parameter.is_cuda and (
            parameter.device.type != "cpu" or torch.__version__ < _FIRST_FUSED_ON_CPU
        ):
            return f"this PyTorch has no fused optimizer for {parameter.device.type}"
        if parameter.grad is not None and parameter.grad.is_sparse:
            return "a gradient is sparse"
        held = [parameter.grad, *optimizer.state.get(parameter, {}).values()]
        alike = [each for each in held if torch.is_tensor(each) and each.shape == parameter.shape]
        if any(_layout(each) != _layout(parameter) for each in alike):
            return "a parameter and its state are laid out differently"
    return None


def _is_ready(optimizer: Any) -> bool:
    """Fused SGD needs a momentum for all of its parameters or for none."""
    return type(optimizer) is not torch.optim.SGD or all(
        optimizer.state.get(each) or not each.requires_grad
        for group in optimizer.param_groups
        for each in (group["params"] if group["momentum"] else ())
    )


def _counters_on_host(_optimizer: Any, saved: dict[str, Any]) -> None:
    """Only the fused form keeps them on the device."""
    for key, state in saved["state"].items():
        if torch.is_tensor(state.get("step")):
            saved["state"][key] = {**state, "step": state["step"].cpu()}


def _before(optimizer: Any, *_: Any) -> None:
    if is_tracing() or not _can_fuse.get(optimizer) or id(optimizer) in _users_flags:
        return
    if not _is_ready(optimizer):
        return
    groups = optimizer.param_groups
    if groups[0]["params"][0].is_cuda:
        for parameter, state in optimizer.state.items():
            if "step" in state and not state["step"].is_cuda:
                state["step"] = state["step"].to(parameter.device, torch.float32)
    _users_flags[id(optimizer)] = [(group["fused"], group["foreach"]) for group in groups]
    for group in groups:
        group.update(fused=True, foreach=False)
    note_applied(_KEY)


def _after(optimizer: Any, *_: Any) -> None:
    if is_tracing():
        return
    flags = _users_flags.pop(id(optimizer), [])
    for group, (fused, foreach) in zip(optimizer.param_groups, flags, strict=False):
        group.update(fused=fused, foreach=foreach)
    # The first update, which runs as written, shows the gradients and the state.
    if optimizer not in _can_fuse:
        why = _obstacle(optimizer)
        _can_fuse[optimizer] = why is None
        if why:
            refuse(_KEY, why)
        elif _counters_on_host not in optimizer._optimizer_state_dict_post_hooks.values():
            optimizer.register_state_dict_post_hook(_counters_on_host)
            optimizer.register_load_state_dict_post_hook(lambda it: _can_fuse.pop(it, None))


def install() -> None:
    optimizers = sys.modules["torch.optim.optimizer"]
    if not hasattr(optimizers.Optimizer, "register_state_dict_post_hook"):
        refuse(_KEY, "it needs PyTorch 2.1 or later")
        return
    optimizers.register_optimizer_step_pre_hook(_before)
    optimizers.register_optimizer_step_post_hook(_after)

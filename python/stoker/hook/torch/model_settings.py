"""Applies the settings that change how the model computes, around its outermost modules.

The parameters are left as they are, so checkpoints do not change. The call goes through the slot
that `Module.compile` uses, which copies and pickles leave out.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import Any

from ..core.guard import hide_this_frame
from ..core.settings import note_applied, refuse, wanted
from .wrapping import backward_pass_id, is_tracing, torch

PRECISION, LAYOUT, COMPILE = "model.precision", "model.channels_last", "model.compile"
_BENCHMARK = "cudnn.benchmark"
_SHARDED = ("FullyShardedDataParallel", "FSDPModule", "DeepSpeedEngine", "DataParallel")
_CALLS_SEARCHED = 64
_CALLS_THAT_CAN_BE_UNDONE = 3
_FIRST_TENSOR_CORES = (8, 0)

_state = threading.local()


def _reason(error: BaseException) -> str:
    """Not its message, which may hold the job's data."""
    return f"the model raised {type(error).__name__} under it"


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(_mapped(change, each) for each in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(_mapped(change, each) for each in value)
    if type(value) is dict:
        return {key: _mapped(change, each) for key, each in value.items()}
    if isinstance(value, dict):  # Such as the Transformers library's outputs.
        for key, each in list(value.items()):
            value[key] = _mapped(change, each)
    return value


def _is_picture(tensor: Any) -> bool:
    return bool(tensor.dim() == 4 and tensor.is_floating_point() and not tensor.is_sparse)


def _to_channels_last(tensor: Any) -> Any:
    """A convolution follows its input's layout."""
    return tensor.to(memory_format=torch.channels_last) if _is_picture(tensor) else tensor


def _has_fast_bfloat16(device: Any) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.get_device_capability(device) >= _FIRST_TENSOR_CORES)
    with open("/proc/cpuinfo") as file:
        return device.type == "cpu" and "bf16" in file.read(8192)


def _obstacle(key: str, module: Any, parameters: list[Any]) -> str | None:
    device, kinds = parameters[0].device, {each.__name__ for each in type(module).__mro__}
    if not hasattr(module, "_compiled_call_impl") or isinstance(module, torch.jit.ScriptModule):
        return "it needs a plain module, and PyTorch 2.1 or later"
    if kinds.intersection(_SHARDED) or any(type(p) is not torch.nn.Parameter for p in parameters):
        return "the model is sharded or split between devices; set it in that library's options"
    if key == COMPILE and ("OptimizedModule" in kinds or module._compiled_call_impl):
        return "the model is compiled already"
    if key != PRECISION:
        return None
    if torch.is_autocast_enabled() or torch._C._is_any_autocast_enabled():
        return "the script uses autocast already"
    if any(each.dtype is not torch.float32 for each in parameters):
        return "the model's parameters are not all float32"
    return None if _has_fast_bfloat16(device) else "this device has no fast bfloat16"


class _Call:
    """Runs a module under the settings while it trains, and as it is in evaluation."""

    def __init__(self, module: Any, keys: list[str], device: str) -> None:
        self._module, self._keys, self._device = weakref.ref(module), keys, device
        self._users = module._compiled_call_impl
        self._compiled: Any = None
        self._calls = 0

    def _plain(self, *args: Any, **kwargs: Any) -> Any:
        module: Any = self._module()
        return self._users(*args, **kwargs) if self._users else _call_impl(module, *args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_tracing() or getattr(_state, "is_inside", False):
            return self._plain(*args, **kwargs)
        module: Any = self._module()
        if not (module.training and torch.is_grad_enabled()):
            return self._plain(*args, **kwargs)
        _state.is_inside = True
        try:
            if not self._keys:
                return self._plain(*args, **kwargs)
            return self._with_fallback(module, args, kwargs)
        except BaseException as error:
            hide_this_frame(error)
            raise
        finally:
            _state.is_inside = False

    def _with_fallback(self, module: Any, args: Any, kwargs: Any) -> Any:
        """Drops one setting after another until the call works. If none does, the error is real."""
        self._calls += 1
        is_early = self._calls <= _CALLS_THAT_CAN_BE_UNDONE
        saved = [(each, each.clone()) for each in module.buffers()] if is_early else []
        random_state = torch.get_rng_state() if is_early else None
        keys, failure = self._keys, None
        choices = [keys, *([k for k in keys if k != left_out] for left_out in keys), []]
        for chosen in choices[: len(choices) - (len(keys) == 1)]:
            try:
                result = self._under(chosen, module, args, kwargs)
            except Exception as error:
                if not chosen:
                    raise
                failure = failure or _reason(error)
                for buffer, before in saved:
                    buffer.data.copy_(before)
                if random_state is not None:
                    torch.set_rng_state(random_state)
                continue
            for key in keys if is_early or failure else ():
                if key in chosen:
                    note_applied(key)
                else:
                    refuse(key, str(failure), withdrawn=self._calls > 1)
            self._keys = chosen
            return result

    def _under(self, keys: list[str], module: Any, args: Any, kwargs: Any) -> Any:
        call = self._plain
        if COMPILE in keys:
            call = self._compiled = self._compiled or _compiled(module)
        if LAYOUT in keys:
            args, kwargs = _mapped(_to_channels_last, (args, dict(kwargs)))
        if PRECISION in keys:
            with torch.autocast(self._device, torch.bfloat16):
                result = call(*args, **kwargs)
        else:
            result = call(*args, **kwargs)

        def as_expected(tensor: Any) -> Any:
            if PRECISION in keys and tensor.dtype is torch.bfloat16:
                tensor = tensor.float()
            return tensor.contiguous() if LAYOUT in keys and _is_picture(tensor) else tensor

        return _mapped(as_expected, result) if keys else result


def _compiled(module: Any) -> Any:
    from torch._functorch import config

    # So that a backward pass that cannot be compiled fails while there is still a way back.
    if hasattr(config, "force_non_lazy_backward_lowering"):
        config.force_non_lazy_backward_lowering = True
    return torch.compile(_call_impl.__get__(module))


def _set_backends(device: Any) -> None:
    is_gpu = device.type == "cuda"
    if wanted.get(PRECISION) == "tf32":
        if is_gpu and torch.cuda.get_device_capability(device) >= _FIRST_TENSOR_CORES:
            torch.set_float32_matmul_precision("high")
            note_applied(PRECISION)
        else:
            refuse(PRECISION, "tf32 needs an NVIDIA GPU from Ampere on")
    if _BENCHMARK not in wanted:
        return
    searches = wanted[_BENCHMARK] == "true"
    cudnn = torch.backends.cudnn
    if not is_gpu:
        refuse(_BENCHMARK, "the model is not on a GPU")
    elif searches and (cudnn.deterministic or torch.are_deterministic_algorithms_enabled()):
        refuse(_BENCHMARK, "the script asks for deterministic results")
    else:
        cudnn.benchmark = searches
        note_applied(_BENCHMARK)


def _learns(module: Any) -> bool:
    return any(each.requires_grad for each in module.parameters())


def _adopt(module: Any) -> bool:
    parameters = list(module.parameters())
    _set_backends(parameters[0].device)
    keys = []
    for key, value in ((COMPILE, "true"), (PRECISION, "bf16"), (LAYOUT, "true")):
        is_met = key != LAYOUT or any(each.dim() == 4 for each in parameters)
        if is_met and wanted.get(key) == value:
            if why := _obstacle(key, module, parameters):
                refuse(key, why)
            else:
                keys.append(key)
    if keys:
        module._compiled_call_impl = _Call(module, keys, parameters[0].device.type)
    return bool(keys)


_call_impl = torch.nn.Module._call_impl


def install() -> None:
    """The first calls of modules show which are outermost. Then calls cost nothing again."""
    seen: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
    calls = 0

    def wrapper(module: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal calls
        if is_tracing() or getattr(_state, "is_inside", False) or backward_pass_id() >= 0:
            return _call_impl(module, *args, **kwargs)
        # Transforms are modules too, and a loader may call hundreds before the model's turn.
        if module.training and torch.is_grad_enabled() and _learns(module):
            calls += 1
            if calls == _CALLS_SEARCHED:
                torch.nn.Module._call_impl = _call_impl
            if id(module) not in seen:
                seen[id(module)] = module
                if _adopt(module):
                    return module._compiled_call_impl(*args, **kwargs)
        _state.is_inside = True
        try:
            return _call_impl(module, *args, **kwargs)
        finally:
            _state.is_inside = False

    torch.nn.Module._call_impl = wrapper

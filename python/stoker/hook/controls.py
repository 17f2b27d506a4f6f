"""The controls of `stoker run` that no environment variable can apply."""

from __future__ import annotations

import os
import sys

from .core.imports import when_imported
from .core.options import options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def apply_controls() -> None:
    if "gpu_memory" in options:
        when_imported("torch", _cap_torch)
        when_imported("tensorflow", _cap_tensorflow)
        when_imported("jaxlib", _cap_old_jax)
    if "log_placement" in options:
        when_imported("tensorflow", lambda tf: tf.debugging.set_log_device_placement(True))


def _fraction_of(total_bytes: int) -> float:
    """The option is a fraction up to 1, and bytes above that."""
    wanted = float(options["gpu_memory"])
    return min(wanted / total_bytes if wanted > 1 else wanted, 1.0)


def _cap_torch(torch: Any) -> None:
    from .torch.wrapping import observe

    cuda = torch.cuda
    capped: set[int] = set()

    def cap(device: int) -> None:
        if device not in capped:
            capped.add(device)
            total = cuda.get_device_properties(device).total_memory
            cuda.set_per_process_memory_fraction(_fraction_of(total), device)

    # Setting a cap makes a context, so only devices that the job has turned to get one.
    def cap_those_in_use(*_: Any) -> None:
        for device in range(cuda.device_count()) if cuda.is_initialized() else ():
            if cuda.device_count() == 1 or cuda.memory_allocated(device):
                cap(device)

    def cap_current(*_: Any) -> None:
        if cuda.is_initialized():
            cap(cuda.current_device())

    observe(cuda, "set_device", lambda *_: True, cap_current)
    observe(torch.nn.Module, "to", lambda *_: True, cap_those_in_use)
    observe(torch.nn.Module, "cuda", lambda *_: True, cap_those_in_use)
    observe(torch.optim.Optimizer, "add_param_group", cap_those_in_use)


def _cap_tensorflow(_tf: Any) -> None:
    """Caps the options with which the GPUs are started.

    Setting logical devices at import would make `set_memory_growth` raise, and would list the GPUs
    before the script has set CUDA_VISIBLE_DEVICES.
    """
    from .core.wrapping import observe

    if "gpu_memory_bytes" not in options:
        return
    cap_mb = int(options["gpu_memory_bytes"]) >> 20

    def cap(_token: Any, gpu_options: Any, failed: bool) -> None:
        if failed or not gpu_options.visible_device_list:
            return
        gpus = gpu_options.experimental.virtual_devices
        for _ in gpu_options.visible_device_list.split(",")[len(gpus) :]:
            gpus.add()
        for gpu in gpus:
            # The script may have divided the GPU, or capped it lower.
            parts = list(gpu.memory_limit_mb) or [cap_mb]
            scale = cap_mb / max(sum(parts), cap_mb, 1)
            gpu.memory_limit_mb[:] = [part * scale for part in parts]

    context = sys.modules["tensorflow.python.eager.context"]
    observe(context.Context, "_compute_gpu_options", lambda *_: True, cap)


def _cap_old_jax(jaxlib: Any) -> None:
    """Later versions refuse to start if both names are set."""
    version = getattr(getattr(jaxlib, "version", None), "__version_info__", (1,))
    if version < (0, 4, 32) and "XLA_CLIENT_MEM_FRACTION" in os.environ:
        os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = os.environ.pop("XLA_CLIENT_MEM_FRACTION")

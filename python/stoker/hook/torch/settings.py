"""The settings that are PyTorch's."""

from __future__ import annotations

import gc
import sys
from typing import Any

from ..core.settings import note_applied, wanted


def install(torch: Any) -> None:
    if any(key.startswith("loader.") for key in wanted):
        from .loader_settings import install as loader_settings

        loader_settings.install(torch.utils.data.DataLoader)
    if any(key.startswith(("model.", "cudnn.")) for key in wanted):
        from . import model_settings

        model_settings.install()
    if wanted.get("optimizer.fused") == "true":
        from . import fused_optimizer

        fused_optimizer.install()
    if "threads.torch" in wanted:
        _hold_threads(torch, int(wanted["threads.torch"]))
    if "debug.anomaly_detection" in wanted:
        _keep_anomaly_detection_off(torch)
    if wanted.get("gc.freeze") == "true":
        _freeze_when_training(torch, sys.modules["torch.optim.optimizer"])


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

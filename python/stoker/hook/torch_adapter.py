"""Connects the hook to PyTorch, once the job has imported it."""

from __future__ import annotations

from typing import Any

from . import (
    torch_compile,
    torch_device,
    torch_distributed,
    torch_fetch,
    torch_loader,
    torch_model,
    torch_step,
    torch_trace,
)
from .channel import channel
from .imports import when_imported


def install(torch: Any) -> None:
    channel.note("framework", name="torch", version=torch.__version__)
    torch_device.install()
    torch_model.install()
    torch_loader.install()
    torch_fetch.install()
    torch_step.install()
    torch_trace.install()
    torch_distributed.install()
    when_imported("torch._dynamo", torch_compile.install)

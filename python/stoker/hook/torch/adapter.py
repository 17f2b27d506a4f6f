"""Connects the hook to PyTorch, once the job has imported it."""

from __future__ import annotations

from typing import Any

from ..core.channel import channel
from ..core.imports import when_imported
from . import compile as torch_compile
from . import device as torch_device
from . import distributed as torch_distributed
from . import fetch as torch_fetch
from . import graphs as torch_graphs
from . import loader as torch_loader
from . import losses as torch_losses
from . import model as torch_model
from . import step as torch_step
from . import survey as torch_survey
from . import trace as torch_trace


def install(torch: Any) -> None:
    channel.note("framework", name="torch", version=torch.__version__)
    torch_device.install()
    torch_graphs.install()
    torch_model.install()
    torch_loader.install()
    torch_fetch.install()
    torch_step.install()
    torch_trace.install()
    torch_survey.install()
    torch_losses.install()
    torch_distributed.install()
    when_imported("torch._dynamo", torch_compile.install)

"""Wraps PyTorch's functions so that neither the job nor torch.compile notices."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from ..core import wrapping as framework_wrap
from ..core.channel import channel
from ..core.guard import give_up

torch: Any = sys.modules["torch"]

# torch.compile reads this as the constant True while it traces, and so sees none of the hook.
is_tracing: Callable[[], bool] = (
    getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
    or getattr(torch._utils, "is_compiling", None)
    or bool
)

# -1 unless this thread is running a backward pass. On a GPU that is the engine's, not the caller.
backward_pass_id: Callable[[], int] = getattr(torch._C, "_current_graph_task_id", lambda: -1)

observed = functools.partial(framework_wrap.observed, is_tracing=is_tracing)
observe = functools.partial(framework_wrap.observe, is_tracing=is_tracing)


def callback(function: Callable[..., None]) -> Callable[..., None]:
    """Makes `function` safe to register as one of PyTorch's own hooks."""

    def run(*args: Any) -> None:
        if not is_tracing() and channel.enabled:
            try:
                function(*args)
            except Exception as error:
                give_up(error)

    return run

"""Tells `--stop-after` of a failed save that the exit status hides.

The job may catch the error, or save in a thread or an `atexit` function.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from .core.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def watch_saves(folder: str, note_error: Callable[[BaseException], None]) -> None:
    """src/launch/stop makes `folder` when it signals the job, so earlier saves leave no mark."""

    def after_save(_token: Any, _result: Any, failed: bool) -> None:
        mark = f"{folder}/{os.getpid()}"
        error = sys.exc_info()[1]
        with suppress(OSError):
            if not failed:
                os.rmdir(mark)
            elif error is not None:
                os.mkdir(mark)
                note_error(error)

    def install(torch: Any) -> None:
        from .torch.wrapping import observe

        # The adapter, which comes next, makes this `torch.save` too.
        observe(torch.serialization, "save", lambda *_: True, after_save)

    when_imported("torch", install)

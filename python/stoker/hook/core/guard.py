"""Keeps the hook's failures, and its frames, out of the job."""

from __future__ import annotations

from .channel import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def give_up(error: Exception) -> None:
    """Reports a failure inside the hook, and switches the hook off in this process."""
    try:
        if channel.enabled:
            channel.note("hook_error", message=f"{type(error).__name__}: {error}")
    except Exception:
        pass
    channel.enabled = False


def guarded(function: Callable[..., object]) -> Callable[..., None]:
    def run(*args: Any) -> None:
        if channel.enabled:
            try:
                function(*args)
            except Exception as error:
                give_up(error)

    return run


def hide_this_frame(error: BaseException) -> None:
    """Call before a bare `raise`, so that the user's traceback reads as it would without Stoker."""
    if error.__traceback__ is not None:
        BaseException.with_traceback(error, error.__traceback__.tb_next)

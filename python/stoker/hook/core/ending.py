"""Takes the hook out again, for a process that outlives its recording, as a notebook's does."""

from __future__ import annotations

import atexit

from .channel import channel
from .guard import guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_steps: list[Callable[[], object]] = []


def on_removal(step: Callable[[], object]) -> None:
    _steps.append(step)


def at_end(step: Callable[[], object]) -> None:
    """When the hook is removed or, failing that, when Python exits."""
    atexit.register(step)
    on_removal(step)


def remove_hook() -> None:
    """What cannot be taken back, such as a handler of forks, does nothing from then on."""
    while _steps:
        step = _steps.pop()
        atexit.unregister(step)
        channel.enabled = True  # Even a hook that has failed must undo what it did.
        guarded(step)()
    channel.close()

"""Wraps a framework's functions so that the job does not notice."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .channel import channel
from .ending import on_removal
from .guard import give_up, hide_this_frame

Before = Callable[[tuple[Any, ...], dict[str, Any]], Any]
After = Callable[[Any, Any, bool], object]


def observed(
    original: Callable[..., Any],
    before: Before,
    after: After | None = None,
    is_tracing: Callable[[], bool] = bool,
) -> Any:
    """Calls `before(args, kwargs)`, then `original`, then `after(token, result, failed)`.

    `token` is what `before` returned; if that is None, `after` is skipped.
    """
    # A `__del__` may call the wrapper after the interpreter has emptied this module.
    is_finalizing = sys.is_finalizing

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_tracing() or is_finalizing() or not channel.enabled:
            return original(*args, **kwargs)
        token = result = None
        try:
            token = before(args, kwargs)
        except Exception as error:
            give_up(error)
        failed = True
        try:
            result = original(*args, **kwargs)
            failed = False
            return result
        except BaseException as error:
            hide_this_frame(error)
            raise
        finally:
            if token is not None and after is not None:
                try:
                    after(token, result, failed)
                except Exception as error:
                    give_up(error)

    return wrapper


def observe(
    owner: Any,
    name: str,
    before: Before,
    after: After | None = None,
    is_tracing: Callable[[], bool] = bool,
) -> bool:
    return replace(owner, name, lambda original: observed(original, before, after, is_tracing))


def replace(owner: Any, name: str, wrap: Callable[[Any], Callable[..., Any]]) -> bool:
    """Wraps `owner.name`. A version that lacks it loses detail and nothing else."""
    original = getattr(owner, name, None)
    if original is None:
        return False
    # The copied `__module__` also keeps AutoGraph from converting the wrapper.
    wrapper = functools.wraps(original)(wrap(original))
    setattr(owner, name, wrapper)

    def restore() -> None:
        if getattr(owner, name) is wrapper:
            setattr(owner, name, original)

    on_removal(restore)
    return True

"""Wraps PyTorch's functions so that neither the job nor torch.compile notices."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .channel import channel
from .guard import give_up, hide_this_frame

torch: Any = sys.modules["torch"]

Before = Callable[[tuple[Any, ...], dict[str, Any]], Any]
After = Callable[[Any, Any, bool], object]

# torch.compile reads this as the constant True while it traces, and so sees none of the hook.
is_tracing: Callable[[], bool] = (
    getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
    or getattr(torch._utils, "is_compiling", None)
    or bool
)


def observed(original: Callable[..., Any], before: Before, after: After | None = None) -> Any:
    """Calls `before(args, kwargs)`, then `original`, then `after(token, result, failed)`.

    `token` is what `before` returned; if that is None, `after` is skipped.
    """

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_tracing() or not channel.enabled:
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


def observe(owner: Any, name: str, before: Before, after: After | None = None) -> bool:
    """Replaces `owner.name`. A PyTorch that lacks it loses detail and nothing else."""
    original = getattr(owner, name, None)
    if original is None:
        return False
    setattr(owner, name, functools.wraps(original)(observed(original, before, after)))
    return True


def callback(function: Callable[..., None]) -> Callable[..., None]:
    """Makes `function` safe to register as one of PyTorch's own hooks."""

    def run(*args: Any) -> None:
        if not is_tracing() and channel.enabled:
            try:
                function(*args)
            except Exception as error:
                give_up(error)

    return run

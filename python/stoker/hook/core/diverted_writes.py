"""Lets a trial that is denied writes get past the logs and folders that scripts make at the start.

The sandbox is what protects the user's files. This only gives such a write somewhere else to go.
"""

from __future__ import annotations

import builtins
import errno
import io
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An overlay without privilege gives the last for a file of another user.
_DENIALS = (errno.EACCES, errno.EROFS, errno.EOVERFLOW)


def divert_denied_writes(scratch: str) -> None:
    real_open, real_mkdir = io.open, os.mkdir

    def stand_in(path: Any) -> str:
        return scratch + os.path.abspath(os.fsdecode(path))

    def is_denied(error: OSError, path: Any) -> bool:
        """Also if its folder is one that was only pretended to be made."""
        if isinstance(error, FileNotFoundError):
            return os.path.isdir(os.path.dirname(stand_in(path)))
        return error.errno in _DENIALS

    def mkdir(path: Any, *args: Any, **kwargs: Any) -> None:
        try:
            real_mkdir(path, *args, **kwargs)
        except OSError as error:
            if os.fsdecode(path).startswith(scratch) or not is_denied(error, path):
                raise
            os.makedirs(stand_in(path), exist_ok=True)

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        try:
            return real_open(file, mode, *args, **kwargs)
        except OSError as error:
            if isinstance(file, int) or not is_denied(error, file):
                raise
            if "r" not in mode:
                os.makedirs(os.path.dirname(stand_in(file)), exist_ok=True)
            elif not os.path.isfile(stand_in(file)):
                raise
        return real_open(stand_in(file), mode, *args, **kwargs)

    os.mkdir = mkdir
    builtins.open = io.open = open_file

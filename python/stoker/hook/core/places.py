"""Finds the user's own line among Python frames."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any

HOOK_FOLDER = os.path.dirname(os.path.dirname(__file__))
HOOK_PACKAGE = __name__.removesuffix(".core.places")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return not (
        file.startswith((HOOK_FOLDER, _STANDARD_LIBRARY, "<frozen"))
        or "/site-packages/" in file
        or "/dist-packages/" in file
        or "/__autograph_generated_file" in file
        or str(frame.f_globals.get("__name__")).startswith("torch.")
    )


def _describe(frame: FrameType, line: int | None) -> dict[str, Any]:
    return {"file": frame.f_code.co_filename, "line": line, "function": frame.f_code.co_name}


def calling_place() -> dict[str, Any]:
    frame = sys._getframe().f_back
    while frame is not None and not is_users(frame):
        frame = frame.f_back
    return _describe(frame, frame.f_lineno) if frame else {}


def raising_place(traceback: TracebackType | None) -> dict[str, Any]:
    place: dict[str, Any] = {}
    while traceback is not None:
        if is_users(traceback.tb_frame):
            place = _describe(traceback.tb_frame, traceback.tb_lineno)
        traceback = traceback.tb_next
    return place

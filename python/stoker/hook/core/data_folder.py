"""Finds the folder that a data set reads, from its attributes and without running its code."""

from __future__ import annotations

import os
import sys
from typing import Any

_DEEPEST = 4


def _as_path(value: Any) -> str | None:
    paths = sys.modules.get("pathlib")
    if type(value) is str or (paths and isinstance(value, paths.PurePath)):
        return str(value)
    if type(value) in (list, tuple) and value and type(value[0]) is not list:
        return _as_path(value[0])
    return None


def data_folder(dataset: Any, depth: int = 0) -> str | None:
    attributes = dict(getattr(dataset, "__dict__", {}))
    for value in attributes.values():
        path = _as_path(value)
        if not path or len(path) > 1000 or "\0" in path:
            continue
        if type(value) not in (list, tuple) and os.path.isdir(path):
            return path.rstrip("/")
        if type(value) in (list, tuple) and os.path.isfile(path):
            ends = [os.path.abspath(each) for each in (path, _as_path(value[-1:]) or path)]
            return os.path.commonpath([os.path.dirname(each) for each in ends])
    inner = attributes.get("dataset")
    return data_folder(inner, depth + 1) if inner is not None and depth < _DEEPEST else None

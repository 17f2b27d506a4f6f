"""What the adapters for TensorFlow and JAX share.

src/diagnose/frameworks/framework.h describes the spans and notes as the diagnosis reads them.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from typing import Any

from .channel import channel
from .places import calling_place

_MOST_NOTES_PER_FUNCTION = 16

_compilations: Counter[str] = Counter()


def loaded(path: str) -> Any:
    """The module or attribute at "module:name.name", or None. Nothing is imported."""
    module, _, names = path.partition(":")
    value = sys.modules.get(module)
    for name in names.split(".") if names else ():
        value = getattr(value, name, None)
    return value


def subject_of(name: str) -> int:
    """By name, so that a function made afresh in every step is one function."""
    return hash(name) & 0x7FFFFFFF


def note_step(framework: str, style: str) -> None:
    channel.note_once("step", framework=framework, style=style, **calling_place())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible == "" or (framework == "jax" and os.environ.get("JAX_PLATFORMS") == "cpu"):
        visible = "none"
    channel.note_once("trainer", rank=os.environ.get("RANK"), visible_gpus=visible)


def note_compilation(name: str, change: str | None, reason: str | None) -> None:
    """`change` is "shape" or "value" for an argument's, "graph" for a session's, or unknown."""
    _compilations[name] += 1
    if 1 < _compilations[name] <= _MOST_NOTES_PER_FUNCTION:
        fields = {"id": subject_of(name), "name": name, "change": change, "reason": reason}
        channel.note("recompiled", **fields, **calling_place())

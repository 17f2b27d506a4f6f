"""The settings that were asked for, and what became of each."""

from __future__ import annotations

import os

from .channel import channel

wanted: dict[str, str] = {}
_refusals: set[tuple[str, str]] = set()


def note_applied(key: str, **fields: object) -> None:
    channel.note_once("setting", key=key, value=wanted[key], applied=True, **fields)


def note_safeguard(key: str, **fields: object) -> None:
    """What Stoker does to make the setting safe, which an edit of the source would lack."""
    channel.note_once("setting", key=key, value=wanted[key], **fields)


def refuse(key: str, why: str, **fields: object) -> None:
    """Says so at once, since the report may be days away."""
    if (key, why) in _refusals:
        return
    _refusals.add((key, why))
    channel.note("setting", key=key, value=wanted[key], refusal=why, **fields)
    text = f"stoker: refused {key}={wanted[key]}: {why}"
    try:
        os.write(2, "".join(c if c.isprintable() else "?" for c in text).encode() + b"\n")
    except OSError:
        pass

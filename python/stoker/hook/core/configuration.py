"""Finds where a loader's count of workers really comes from: an option, a file or a constant."""

from __future__ import annotations

import os
import sys

from .channel import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_FILES = 200
_LARGEST_FILE_BYTES = 200_000

_parsed: dict[str, None] = {}


def watch_parser(module: Any) -> None:
    from .wrapping import observe

    def before(args: tuple[Any, ...], _: Any) -> None:
        is_file = args and type(args[0]).__module__ == "_io"
        name = getattr(args[0], "name", None) if is_file else None
        if (
            isinstance(name, (str, os.PathLike))
            and "-packages/" not in os.fspath(name)
            and len(_parsed) < _MOST_FILES
        ):
            _parsed[os.path.abspath(name)] = None

    observe(module, "load", before)


def _lines_of(path: str) -> list[str]:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE_BYTES:
            return []
        with open(path, encoding="utf-8", errors="replace") as file:
            return list(file)
    except OSError:
        return []


def note_workers_setting(loader_id: int, settings: dict[str, Any]) -> None:
    """Only a setting that has the loader's very value counts, and only if it is the one such."""
    import re

    key, value = r"([\w.-]*workers\w*)", rf"{settings.get('workers')}(?![\w.])"
    if given := re.search(rf"(?:^| )\+*{key}[= ]{value}", " ".join(sys.argv[1:])):
        channel.note("configured", id=loader_id, key=given[1])
        return
    setting = re.compile(
        rf"""(?i)^[^#]*?{key}["']?(?:\s*(?::\s*int\s*=|[:=])|[^#]*\bdefault\s*=)\s*{value}"""
    )
    scripts = {settings.get("file", ""), getattr(sys.modules["__main__"], "__file__", "")}
    for files in (_parsed, scripts):
        found = [
            {"key": match[1], "file": file, "line": number}
            for file in files
            for number, text in enumerate(_lines_of(file), start=1)
            if "workers" in text.lower()
            and len(text) < 1000
            and (match := setting.search(text))
            and "DataLoader(" not in text
        ]
        if len(found) == 1:
            channel.note("configured", id=loader_id, **found[0])
        if found:
            return

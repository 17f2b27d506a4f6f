"""Gives the recorder the text of a notebook's cells, which are no files that it could read."""

from __future__ import annotations

import os
import sys

from .channel import channel
from .options import options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_EARLIER_CELLS = 500


def watch_cells(compilers: Any) -> None:
    from .wrapping import observe

    def after(compiler: Any, file: str, failed: bool) -> None:
        if not failed:
            _hand_over(file, compiler._filename_map.get(file))

    observe(compilers.CachingCompiler, "cache", lambda args, _: args[0], after)
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    earlier = getattr(getattr(shell, "compile", None), "_filename_map", {})
    for file, number in list(earlier.items())[-_MOST_EARLIER_CELLS:]:
        _hand_over(file, number)


def _hand_over(file: str, number: int | None) -> None:
    text = "".join(sys.modules["linecache"].getlines(file))
    folder = options["scratch"] + "/cells"
    os.makedirs(folder, exist_ok=True)
    with open(
        f"{folder}/{os.path.basename(file)}", "w", encoding="utf-8", errors="replace"
    ) as copy:
        copy.write(text)
    # With a line, its text is kept even if no sample falls in it.
    channel.note("cell", file=file, number=number, line=1 if "DataLoader" in text else None)

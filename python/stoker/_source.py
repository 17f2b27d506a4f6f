"""Opening a pack or loose files, as Loader and Dataset both do."""

import io
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._checks import one_of

Path = str | os.PathLike[str]


class Source:
    """It is pickled as its arguments, and opened again."""

    def __init__(
        self,
        path: Path | Sequence[Path],
        root: Path | None,
        fields: Sequence[str] | None,
        verify: str,
    ) -> None:
        one_of("verify", verify, ("once", "always"))
        fields = [fields] if isinstance(fields, str) else fields
        if fields is not None and not fields:
            raise ValueError("fields is empty; leave it out to load every field")
        paths = [path] if isinstance(path, str | bytes | os.PathLike) else list(path)
        self._arguments = (paths, root, fields, verify)
        self.native = _native.Source(
            [os.fsencode(one) for one in paths],
            os.fsencode(root or ""),
            list(fields or []),
            verify == "always",
        )
        self.kinds = self.native.kinds()
        self.npy_fields = [name for name, kind in self.kinds.items() if kind == "npy"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, self._arguments

    def warn_of_notes(self) -> None:
        for note in self.native.notes():
            warnings.warn(f"stoker: {note}", stacklevel=3)


def load_npy(file: bytes) -> Any:
    """Arrays of strings, dates or records are kept as whole npy files."""
    return np.load(io.BytesIO(file), allow_pickle=False)

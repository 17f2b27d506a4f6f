"""Opening a pack or loose files, as Loader and Dataset both do."""

import io
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._checks import one_of
from stoker._classes import Classes, agreed_classes, checked_classes, remember_classes, renumbering

Path = str | os.PathLike[str]


class Source:
    """It is pickled as its arguments, and opened again."""

    def __init__(
        self,
        path: Path | Sequence[Path],
        root: Path | None,
        fields: Sequence[str] | None,
        verify: str,
        classes: Classes | None,
        skip_unsupported: bool,
    ) -> None:
        one_of("verify", verify, ("once", "always"))
        fields = [fields] if isinstance(fields, str) else fields
        if fields is not None and not fields:
            raise ValueError("fields is empty; leave it out to load every field")
        paths = [path] if isinstance(path, str | bytes | os.PathLike) else list(path)
        self.native = _native.Source(
            [os.fsencode(one) for one in paths],
            os.fsencode(root or ""),
            list(fields or []),
            verify == "always",
            bool(skip_unsupported),
        )
        self.classes = self._number_classes(paths, classes)
        self._arguments = (paths, root, fields, verify, self.classes, skip_unsupported)
        self.kinds = self.native.kinds()
        self.npy_fields = [name for name, kind in self.kinds.items() if kind == "npy"]

    def _number_classes(self, paths: Sequence[Path], given: Classes | None) -> list[str]:
        own, field = self.native.classes(), self.native.label_field()
        wanted = checked_classes(given) if given is not None else []
        origin = " + ".join(map(os.fsdecode, paths))
        if field not in self.native.kinds():
            if wanted and not own:
                raise _native.Error(f"{origin}: classes were given, but no label is loaded")
            return wanted or own
        source = tuple(os.path.abspath(os.fsdecode(one)) for one in paths)
        wanted = wanted or agreed_classes(field, source, origin, own)
        if wanted != own:
            numbers = renumbering(origin, own, wanted)
            self.native.renumber_labels({os.fsencode(name): n for name, n in numbers.items()})
        if wanted:
            remember_classes(field, source, origin, wanted)
        return wanted

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, self._arguments

    def warn_of_notes(self) -> None:
        for note in self.native.notes():
            warnings.warn(f"stoker: {note}", stacklevel=3)


def load_npy(file: bytes) -> Any:
    """Arrays of strings, dates or records are kept as whole npy files."""
    return np.load(io.BytesIO(file), allow_pickle=False)

"""Opening a source, as Loader and Dataset both do."""

import io
import json
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stoker import _native
from stoker._checks import byte_count, one_of
from stoker._classes import Classes, agreed_classes, checked_classes, remember_classes, renumbering
from stoker.sources import ImageList, Mix, Origin, Path, Subset, Tokens, apportion


@dataclass
class Opening:
    """The arguments of that name that Loader and Dataset take."""

    root: Path | None
    fields: Sequence[str] | None
    verify: str
    classes: Classes | None
    skip_unsupported: bool
    cache: Path | None
    cache_bytes: int | str
    storage_options: Mapping[str, Any] | None
    buffer_bytes: int = 512 << 20
    is_read_at_random: bool = True

    def settings(self) -> dict[str, Any]:
        one_of("verify", self.verify, ("once", "always"))
        fields = [self.fields] if isinstance(self.fields, str) else self.fields
        if fields is not None and not fields:
            raise ValueError("fields is empty; leave it out to load every field")
        return {
            "root": os.fsencode(self.root or ""),
            "fields": list(fields or []),
            "always_verify": self.verify == "always",
            "skip_unsupported": bool(self.skip_unsupported),
            "cache": os.fsencode(os.path.expanduser(self.cache or "")),
            "cache_bytes": byte_count("cache_bytes", self.cache_bytes),
            "buffer_bytes": self.buffer_bytes,
            "is_read_at_random": self.is_read_at_random,
            "python": os.fsencode(sys.executable or ""),
            "helper_setup": json.dumps(dict(self.storage_options or {})),
        }


class Source:
    """It is pickled as its arguments, and opened again."""

    def __init__(self, origin: Origin, opening: Opening) -> None:
        self._parts: list[tuple[list[str], _native.Source]] = []
        self.mixture: list[tuple[int, int]] = []  # Each part's size, and its samples in an epoch.
        self.subset = self._open(origin, opening.settings(), is_outermost=True)  # None for all.
        self.classes = self._number_classes(opening.classes)
        natives = [native for _, native in self._parts]
        self.native = natives[0] if len(natives) == 1 else _native.Source.join(natives)
        self.size = self.native.size() if self.subset is None else len(self.subset)
        if self.size == 0:
            raise _native.Error("the subset has no samples")
        self.first_path = self._parts[0][0][0]
        self._arguments = (origin, replace(opening, classes=self.classes))
        self.kinds = self.native.kinds()
        self.npy_fields = [name for name, kind in self.kinds.items() if kind == "npy"]

    def _opened(self) -> int:
        return sum(native.size() for _, native in self._parts)

    def _numbers(self, origin: Origin, settings: dict[str, Any]) -> Any:
        first = self._opened()
        chosen = self._open(origin, settings)
        return np.arange(first, self._opened(), dtype=np.uint32) if chosen is None else chosen

    def _open(self, origin: Origin, settings: dict[str, Any], is_outermost: bool = False) -> Any:
        """Gives its samples' numbers among all that are open; None for all that it opened."""
        if isinstance(origin, Subset):
            whole = self._numbers(origin.source, settings)
            return whole[origin.choose(len(whole))]
        if isinstance(origin, Mix):
            parts = [self._numbers(each, settings) for each in origin.sources]
            if origin.weights or origin.samples:
                if not is_outermost:
                    raise ValueError(
                        "a Mix with weights cannot be split or mixed again; split its sources"
                    )
                sizes = [len(part) for part in parts]
                if 0 in sizes:
                    raise _native.Error("one of the mixed subsets has no samples")
                self.mixture = list(
                    zip(
                        sizes,
                        apportion(origin.samples or sum(sizes), origin.weights or sizes),
                        strict=True,
                    )
                )
            return np.concatenate(parts)
        if isinstance(origin, Tokens):
            settings, origin = settings | origin.settings, origin.path
        elif isinstance(origin, ImageList):
            settings, origin = settings | {"labels": origin.labels}, origin.paths
        paths = [origin] if isinstance(origin, str | bytes | os.PathLike) else list(origin)
        native = _native.Source({**settings, "paths": [os.fsencode(one) for one in paths]})
        self._parts.append(
            ([os.fsdecode(one) for one in paths[: 1 if "labels" in settings else None]], native)
        )
        return None

    def _number_classes(self, given: Classes | None) -> list[str]:
        paths = [path for own, _ in self._parts for path in own]
        first = self._parts[0][1]
        own, field = first.classes(), first.label_field()
        if any(native.classes() != own for _, native in self._parts):
            own = sorted({name for _, native in self._parts for name in native.classes() if name})
        wanted = checked_classes(given) if given is not None else []
        origin = " + ".join(re.sub(r"(?<=://)(?:.*@)?([^?]*).*", r"\1", path) for path in paths)
        if field not in first.kinds():
            if wanted and not own:
                raise _native.Error(f"{origin}: classes were given, but no label is loaded")
            return wanted or own
        source = tuple(map(os.path.abspath, paths))
        wanted = wanted or agreed_classes(field, source, origin, own)
        for _, native in self._parts:
            if wanted != native.classes():
                numbers = renumbering(origin, native.classes(), wanted)
                native.renumber_labels({os.fsencode(name): n for name, n in numbers.items()})
        if wanted:
            remember_classes(field, source, origin, wanted)
        return wanted

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, self._arguments

    def warn_of_notes(self) -> None:
        for _, native in self._parts:
            for note in native.notes():
                warnings.warn(f"stoker: {note}", stacklevel=3)


def load_npy(file: bytes) -> Any:
    """Arrays of strings, dates or records are kept as whole npy files."""
    return np.load(io.BytesIO(file), allow_pickle=False)

"""Learns, from one fetch, which functions belong to which transform.

Stacks show functions, and transforms share many: a base class's `__call__`, or a helper. The
outermost function that only one of them runs tells its samples from the others'.
"""

from __future__ import annotations

import re
from collections import defaultdict
from types import CodeType, FrameType

from ..core.channel import channel
from .loader_settings.state_names import is_users_class, is_users_file

_LIBRARY = re.compile(
    r"transform|augment|albumentations|kornia|timm\.data|tokeniz|processing|feature_ex"
)
_GROUPS = {
    "Compose",
    "BaseCompose",
    "Sequential",
    "RandomTransforms",
    "RandomApply",
    "RandomChoice",
    "RandomOrder",
    "OneOf",
}
_MOST_NOTES = 150


class Transforms:
    def __init__(self) -> None:
        # The calls that are open, with their transforms' names. A group of transforms has none.
        self._open: list[tuple[FrameType, str | None]] = []
        self._owners: defaultdict[CodeType, set[str | None]] = defaultdict(set)
        self._callers: defaultdict[CodeType, set[CodeType | None]] = defaultdict(set)
        self._wrappers: set[str | None] = set()

    @property
    def current(self) -> str | None:
        return self._open[-1][1] if self._open else None

    def enter(self, frame: FrameType) -> bool:
        """Returns whether `leave` must hear of this call's end."""
        code, caller = frame.f_code, frame.f_back
        opens = self._opens(frame)
        self._owners[code].add(self.current)
        self._callers[code].add(None if opens or caller is None else caller.f_code)
        return opens

    def leave(self, frame: FrameType) -> None:
        if self._open and self._open[-1][0] is frame:
            self._open.pop()

    def _opens(self, frame: FrameType) -> bool:
        code = frame.f_code
        if code.co_name in ("__call__", "forward") and code.co_argcount:
            kind = type(frame.f_locals.get(code.co_varnames[0]))
            if any(each.__name__ in _GROUPS for each in kind.__mro__):
                self._wrappers.add(self.current)
                self._open.append((frame, None))
                return True
            is_transform = is_users_class(kind) or _LIBRARY.search(kind.__module__)
            name = kind.__name__ if is_transform else None
        else:
            name = code.co_name if self._open and is_users_file(code.co_filename) else None
        if name is None or self.current is not None:
            return False
        self._open.append((frame, name))
        return True

    def _owner_of(self, code: CodeType | None) -> str | None:
        owners = self._owners.get(code, set()) if code else set()
        owner = next(iter(owners)) if len(owners) == 1 else None
        return None if owner in self._wrappers else owner

    def report(self) -> None:
        self._open.clear()
        outermost = [
            code
            for code, callers in self._callers.items()
            if (owner := self._owner_of(code))
            and any(self._owner_of(each) != owner for each in callers)
        ]
        for code in outermost[:_MOST_NOTES]:
            last = max((line for _, _, line in code.co_lines() if line), default=0)
            channel.note_once(
                "transform",
                name=self._owner_of(code),
                file=code.co_filename,
                function=code.co_name,
                first=code.co_firstlineno,
                last=last,
            )

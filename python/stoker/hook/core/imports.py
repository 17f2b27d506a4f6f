"""Runs a callback once the job has imported a module. The hook never imports a framework itself."""

from __future__ import annotations

import sys

from .ending import on_removal
from .guard import guarded, hide_this_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_waiting: dict[str, list[Callable[..., None]]] = {}


class _ImportWatcher:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                _notify_after_running(spec.loader, name)
                return spec
        return None


@guarded
def _notify_after_running(loader: Any, name: str) -> None:
    if not hasattr(loader, "exec_module"):
        return
    original = loader.exec_module

    def exec_module(module: Any) -> None:
        loader.exec_module = original
        try:
            original(module)
        except BaseException as error:
            hide_this_frame(error)
            raise
        for callback in _waiting.pop(name, []) if module.__name__ == name else []:
            callback(module)

    loader.exec_module = exec_module


_watcher = _ImportWatcher()


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    if name in sys.modules:
        guarded(callback)(sys.modules[name])
        return
    _waiting.setdefault(name, []).append(guarded(callback))
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
        on_removal(lambda: sys.meta_path.remove(_watcher) if _watcher in sys.meta_path else None)

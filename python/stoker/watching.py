"""Diagnoses a stretch of a running program, such as a notebook's cell."""

import contextlib
import html
import importlib
import json
import os
import subprocess
import sys
import tempfile
import warnings
from importlib.metadata import files
from pathlib import Path
from types import TracebackType
from typing import Any

from stoker._native import Error

_HOOK = "_stoker_hook"


def _executable() -> str:
    installed = [str(each.locate()) for each in files("stoker") or () if each.name == "stoker"]
    return installed[0] if installed else "stoker"


def _is_hooked() -> bool:
    return f"{_HOOK}.start" in sys.modules


class watch:
    """Records what runs inside a `with` block, and prints the diagnosis at its end.

    Args:
        out: The folder for the recording and the reports; by default one under ./stoker-runs.
        quiet: Print nothing.

    Afterwards, `report` is the JSON report, `text` what was printed, and `folder` where the files
    are. As the last line of a notebook's cell, it shows the page.
    """

    def __init__(self, out: str | os.PathLike[str] | None = None, *, quiet: bool = False) -> None:
        self.text = ""
        self.folder: Path | None = None
        self._options = [] if out is None else ["--out", os.fspath(out)]
        self._quiet = quiet
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> "watch":
        if _is_hooked():
            warnings.warn(
                "stoker: this process is being watched already, and the block is part of that run",
                stacklevel=2,
            )
            return self
        with contextlib.ExitStack() as undo:
            self._said = undo.enter_context(tempfile.TemporaryFile("w+"))
            # In a session of its own, so that interrupting the cell does not end it.
            self._recorder = subprocess.Popen(
                [_executable(), "watch-parent", *self._options],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._said,
                start_new_session=True,
            )
            undo.callback(self._end_recording, os.getpid())
            assert self._recorder.stdout is not None
            hook, folder = (os.fsdecode(self._recorder.stdout.readline()[:-1]) for _ in range(2))
            if folder:
                self.folder = Path(folder).absolute()
                self._load_hook(hook, undo)
                self._undo = undo.pop_all()
                return self
        raise Error(self.text.removeprefix("stoker: "))

    def _load_hook(self, folder: str, undo: contextlib.ExitStack) -> None:
        undo.callback(self._forget_hook, folder)
        sys.path.insert(0, folder)
        try:
            start = importlib.import_module(f"{_HOOK}.start")
        finally:
            sys.path.remove(folder)
        undo.callback(sys.modules[f"{_HOOK}.core.ending"].remove_hook)
        # For workers that are spawned, and not forked.
        os.environ["PYTHONPATH"] = ":".join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        start.options["starts_late"] = "1"
        start.start(folder)

    @staticmethod
    def _forget_hook(folder: str) -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] == _HOOK]:
            del sys.modules[name]
        entries = [
            each for each in os.environ.pop("PYTHONPATH", folder).split(":") if each != folder
        ]
        if entries:
            os.environ["PYTHONPATH"] = ":".join(entries)

    def _end_recording(self, pid: int) -> None:
        if os.getpid() == pid:  # A child that was forked in the block may leave it too.
            self._recorder.communicate(b"\n")
            self._said.seek(0)
            self.text = self._said.read().strip()

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._undo.close()
        if self.text and not self._quiet:
            print(self.text, file=sys.stderr)

    def _read(self, name: str) -> str:
        if self.folder is None or not (self.folder / name).exists():
            raise Error(self.text or "there is no report until a watched block has ended")
        return (self.folder / name).read_text(encoding="utf-8")

    @property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(self._read("report.json")))

    def __repr__(self) -> str:
        return self.text or "stoker.watch()"

    def _repr_html_(self) -> str | None:
        try:
            page = html.escape(self._read("report.html"))
        except Error:
            return None
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="{style}"></iframe>'


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext stoker` calls this."""

    def stoker(line: str, cell: str) -> watch | None:
        """Runs the cell, and shows why its training is slow. `%%stoker NAME` keeps the result."""
        if line.strip() and not line.strip().isidentifier():
            raise Error("%%stoker takes at most the name of a variable, for the result")
        with watch(quiet=True) as run:
            # The first line keeps the others' numbers as the notebook shows them.
            result = shell.run_cell("# %%stoker\n" + cell)
        if line.strip():
            shell.user_ns[line.strip()] = run
        if not result.success:  # Later cells must not run.
            print(run.text, file=sys.stderr)
            raise importlib.import_module("IPython.core.error").UsageError("the cell failed")
        return run if run.text else None

    shell.register_magic_function(stoker, "cell")

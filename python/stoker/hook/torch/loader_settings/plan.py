"""What one loader was asked to change, and how much of that still holds."""

from __future__ import annotations

import multiprocessing
import os
from collections import Counter
from typing import Any

from ...core.settings import note_applied, note_safeguard, refuse, wanted
from ..wrapping import torch
from .batch_sources import Workers, context_of
from .hazards import Hazard
from .held_state import stamp_of
from .layout import Change, Layout
from .loading import Loading
from .rehearsal_checks import Checks, indices_to_try

_LATE_CHECKS = 3


class ShownWorkers(int):
    """The count that a changed loader shows. Frameworks make new loaders from an old one's
    attributes, and those must not pass for the job's own choice."""

    change: Change

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def restore_own_layout(loader: Any) -> None:
    count = loader.num_workers
    if isinstance(count, ShownWorkers):
        for name, own, shown in zip(Layout._fields, *count.change, strict=False):
            if getattr(loader, name) == shown:
                vars(loader)[name] = own


class Plan:
    def __init__(self, keys: dict[str, str], place: dict[str, Any]) -> None:
        self.idle_workers: Workers | None = None
        self.base_seed: int | None = None
        self.late_batches: list[Any] = []  # Those in which a worker first changed something.
        self._keys = dict(keys)
        self._place = f"{os.path.basename(place.get('file', '?'))}:{place.get('line', '?')}"
        self._in_use: set[str] = set()
        self._shown: Change | None = None
        self._checked: Change | None = None
        self._late_checks: Counter[str] = Counter()

    def prepare(self, loader: Any) -> None:
        """Settles `change` for the pass that is starting."""
        own = Layout.of(loader)
        if self._shown:  # Whatever differs from what was shown, the script has set since.
            fields = zip(own, *self._shown, strict=False)
            own = Layout._make(old if now == shown else now for now, old, shown in fields)
        self._own = own._replace(num_workers=int(own.num_workers))
        self._settle(loader)
        try:
            if self.change != self._checked and self.change.own != self.change.new:
                self._check(loader)
            self._check_idle_workers(loader)
        except Hazard as hazard:
            self.refuse(loader, hazard)
        except Exception as error:
            self.refuse(loader, Hazard("unchecked", type(error).__name__), *Layout._fields)
        self._checked = self.change
        if self.change.own == self.change.new:
            self.note_in_force()

    def _settle(self, loader: Any) -> None:
        asked = {name: wanted[key] for name, key in self._keys.items()}
        values: dict[str, Any] = {
            name: int(text) if text.isdigit() else text == "true" for name, text in asked.items()
        }
        new = self._own._replace(**values)
        if new.num_workers:
            new = new._replace(prefetch_factor=new.prefetch_factor or 2)
        else:
            for name in ("prefetch_factor", "persistent_workers"):
                if asked.get(name, "false") != "false":
                    self._drop(name, Hazard("no-workers"))
            new = new._replace(prefetch_factor=self._own.prefetch_factor and None)
            new = new._replace(persistent_workers=False)
        self.change = self._shown = Change(self._own, new)
        vars(loader).update(new._asdict())  # Past __setattr__, which forbids some of these.
        if new != self._own:
            count = vars(loader)["num_workers"] = ShownWorkers(new.num_workers)
            count.change = self.change

    def _check(self, loader: Any) -> None:
        data, change = torch.utils.data, self.change
        is_plain = type(loader)._get_iterator is data.DataLoader._get_iterator
        if not is_plain or isinstance(loader.dataset, (data.IterDataPipe, data.MapDataPipe)):
            self.refuse(loader, Hazard("own-iterator"), *Layout._fields)
            return
        context = context_of(loader)
        spawner = None if context.get_start_method() == "fork" else context
        loading = Loading.of(loader)
        self.checks = Checks(loading, change, spawner)
        if not change.needs_watching:
            return
        if multiprocessing.current_process().daemon:
            raise Hazard("daemon")
        if loading.is_stream:
            self.checks.check_stream()
        elif indices := indices_to_try(loader._index_sampler, change):
            self.checks.check_batches(indices)
        self.note_own_offsets(self.checks.moved_files)
        if spawner and not change.own.num_workers:
            self._note_safeguard("num_workers", "fork")

    def _check_idle_workers(self, loader: Any) -> None:
        workers = self.idle_workers
        if workers and workers.state and self.change.starts_persisting:
            changed = workers.state.changed_by_trainer(wholly=True)
            files = workers.kept_files.items()
            changed += [os.path.basename(path) for path, old in files if stamp_of(path) != old]
            if changed:
                hazard = Hazard("changed-between-epochs", changed[0])
                self.refuse(loader, hazard, "persistent_workers")
            else:
                self._in_use.add("persistent_workers")
        if workers and workers.change != self.change:
            self.idle_workers = None
            workers.close()

    def check_late_changes(self, names: set[str], indices: list[Any]) -> None:
        """For what no rehearsal has seen. One batch may not show the harm, so a few are tried."""
        known = self.checks.harmless
        self.late_batches.append(indices[-1])
        late = self.late_batches[-_LATE_CHECKS:]
        # A batch that stood at both ends would make the order and its reverse alike.
        others = [each for each in indices[:-1] if not any(each is one for one in late)]
        self.checks.check_batches([*late, *others])
        self._late_checks.update(names)
        known |= names
        known -= {name for name, count in self._late_checks.items() if count < _LATE_CHECKS}

    def refuse(self, loader: Any, hazard: Hazard, *names: str) -> None:
        if not names:
            is_of_workers = self.change.needs_watching and hazard.kind != "sampler"
            names = ("num_workers", "persistent_workers" if is_of_workers else "prefetch_factor")
        for name in names:
            if getattr(self.change.own, name) != getattr(self.change.new, name):
                self._drop(name, hazard)
        self._settle(loader)
        self._checked = self.change

    def _drop(self, name: str, hazard: Hazard) -> None:
        if key := self._keys.pop(name, None):
            refuse(
                key,
                f"the loader at {self._place} {hazard.reason()}",
                loader=self._place,
                withdrawn=name in self._in_use,
            )

    def note_in_force(self) -> None:
        own, new = self.change
        for name, key in self._keys.items():
            note_applied(key, loader=self._place)
            if name != "persistent_workers" and getattr(own, name) != getattr(new, name):
                self._in_use.add(name)
        if new.num_workers and not own.num_workers:
            self._note_safeguard("num_workers", "watched-in-epoch")
        if self.change.starts_persisting:
            self._note_safeguard("persistent_workers", "watched-between-epochs")

    def note_own_offsets(self, files: set[str]) -> None:
        for name in sorted(files) if self.change.new.num_workers else ():
            key = "num_workers" if self.change.moves_items else "persistent_workers"
            self._note_safeguard(key, "own-offset", name)

    def _note_safeguard(self, name: str, kind: str, file: str = "") -> None:
        if name in self._keys:
            note_safeguard(self._keys[name], safeguard=kind, file=file)

"""One pass over a changed loader.

No batch is handed on until what its fetch touched is known. At a hazard the batch is dropped, the
setting is refused, and the job's own way of loading finishes the pass.
"""

from __future__ import annotations

import os
from collections import Counter
from time import monotonic
from typing import Any

from ..wrapping import torch
from .batch_sources import InTrainer, ShardsInTrainer, Tasks, Workers
from .hazards import Hazard
from .held_state import HeldState, stamp_of
from .index_feed import IndexFeed, is_fixed_in_advance
from .layout import Change
from .loading import Loading, Seat
from .plan import Plan
from .worker_guard import Delivery

_STAT_SECONDS = 0.001  # For each batch: on slow storage, asking is what workers were meant to hide.


class GuardedPass(torch.utils.data.dataloader._BaseDataLoaderIter):  # type: ignore[misc]
    _source: Workers | InTrainer | ShardsInTrainer | None = None
    _standby: Workers | None = None

    def __init__(self, loader: Any, plan: Plan) -> None:
        generator = loader.generator or torch.default_generator
        self._seeder_state = generator.get_state()
        self._loader, self._plan, self._change = loader, plan, plan.change
        self._pid = os.getpid()
        self._feed = IndexFeed(self)
        super().__init__(loader)
        if plan.change.own.persistent_workers and plan.base_seed is not None:
            generator.set_state(self._seeder_state)  # The job draws one seed for all its passes.
        is_first, plan.base_seed = plan.base_seed is None, self._base_seed
        self._loading = Loading.of(loader)
        self._delivered: Counter[int] = Counter()  # By worker.
        self._to_skip = 0
        self._last_index: list[Any] = []
        self._is_noted = False
        self._state: HeldState | None = None
        try:
            self._prepare()
        except Exception as error:
            plan.refuse(loader, Hazard("unchecked", type(error).__name__))
            self._change = plan.change
        own, new = self._change
        if is_first and own.num_workers and not new.num_workers:
            # Only processes forked now can load as the job's would, once the data set has changed.
            self._standby = self._start_workers(Change(own, own), ())
        self._start()

    def _prepare(self) -> None:
        workers = self._plan.idle_workers
        if self._change.needs_watching:
            self._state = workers.state if workers else self._loading.state()

    def _start(self) -> None:
        own, new = self._change
        if new.batches_ahead > own.batches_ahead and not is_fixed_in_advance(self._index_sampler):
            self._feed.foretell(own.batches_ahead)
        workers, self._plan.idle_workers = self._plan.idle_workers, None
        if self._standby and new.num_workers:
            workers, self._standby = self._standby, None
        if workers:
            workers.resume(self._loader, self._feed)
        elif new.num_workers:
            workers = self._start_workers(self._change, self._feed)
        self._source = workers or InTrainer(self._loading, self._feed)
        self._workers = workers.iterator._workers if workers else []

    def _start_workers(self, change: Change, tasks: Tasks) -> Workers:
        seeder = torch.Generator((self._loader.generator or torch.default_generator).device)
        seeder.set_state(self._seeder_state)
        return Workers(self._loader, change, tasks, self._state, seeder)

    def _next_data(self) -> Any:
        while self._source is not None:
            try:
                delivery = self._next_delivery(self._source)
            except Hazard as hazard:
                self._fall_back(hazard)
                continue
            except StopIteration:
                self._shutdown_workers()
                break
            if self._to_skip and not delivery.ends_shard:
                self._to_skip -= 1
            elif not delivery.ends_shard:
                self._delivered[delivery.worker] += 1
                if not self._is_noted:
                    self._is_noted = True
                    self._plan.note_in_force()
                return delivery.batch
        raise StopIteration

    def _next_delivery(self, source: Workers | InTrainer | ShardsInTrainer) -> Delivery:
        undelivered = self._feed.undelivered
        if self._feed.is_foretelling:
            self._feed.catch_up(self._change.own.batches_ahead + 1)
        if self._change.crosses_the_trainer:
            self._check_trainer(next(iter(undelivered.values()), None))
        try:
            delivery = source.next()
        except Exception as error:
            is_moved_here = isinstance(source, InTrainer) and self._change.moves_items
            if is_moved_here and not isinstance(error, StopIteration):
                raise Hazard("fails", type(error).__name__) from None
            # The job's own error, which it may catch to go on with the next batch.
            undelivered.pop(next(iter(undelivered), -1), None)
            raise
        index = undelivered.get(delivery.number)
        if self._change.needs_watching and isinstance(source, Workers):
            try:
                self._check_fetch(source, delivery, index)
            except Hazard as hazard:
                if self._change.moves_items:
                    raise
                self._plan.refuse(self._loader, hazard)  # This pass is as the job's own would be.
        elif isinstance(source, InTrainer) and self._change.crosses_the_trainer:
            self._check_fetch_in_trainer(index)
        undelivered.pop(delivery.number, None)
        self._last_index = [index]
        if self._pin_memory and not isinstance(source, Workers):
            delivery.pin_memory(getattr(self, "_pin_memory_device", None))
        if delivery.pinning_error:
            if self._change.own.pin_memory:
                raise delivery.pinning_error
            hazard_of_pinning = Hazard("unpinnable", type(delivery.pinning_error).__name__)
            self._plan.refuse(self._loader, hazard_of_pinning, "pin_memory")
        return delivery

    def _check_trainer(self, index: Any) -> None:
        try:
            changed = self._state.changed_by_trainer(index) if self._state else []
        except Exception as error:
            raise Hazard("unchecked", type(error).__name__) from None
        if changed:
            raise Hazard("changed-in-epoch", changed[0])

    def _check_fetch_in_trainer(self, index: Any) -> None:
        try:
            changes = self._state.changed_by_fetch(index) if self._state else []
        except Exception as error:
            raise Hazard("unchecked", type(error).__name__) from None
        for place, kind, _ in changes:
            if place.name not in self._plan.checks.harmless and kind != "position":
                raise Hazard("generator" if kind == "generator" else "state", place.name)

    def _check_fetch(self, workers: Workers, delivery: Delivery, index: Any) -> None:
        plan, change = self._plan, self._change
        if not plan.change.needs_watching and not change.moves_items:
            return
        if delivery.hazard:
            raise delivery.hazard
        if delivery.changed and change.starts_persisting:
            workers.kept_files = {**delivery.opened, **workers.kept_files}
        deadline = monotonic() + _STAT_SECONDS
        for path, stamp in delivery.opened.items() if change.crosses_the_trainer else ():
            if stamp_of(path) != stamp:
                raise Hazard("changed-in-epoch", os.path.basename(path))
            if monotonic() > deadline:
                break
        names = (
            (delivery.changed | delivery.moved_files) - plan.checks.harmless - {"worker_init_fn"}
        )
        if names and not self._loading.is_stream:
            try:
                plan.check_late_changes(names, [*self._last_index, index])
            except Exception as error:
                raise Hazard("unchecked", type(error).__name__) from None
        elif names and change.alters_lifetime:
            raise Hazard("state", min(names))
        plan.note_own_offsets(delivery.moved_files)

    def _fall_back(self, hazard: Hazard) -> None:
        began_with = self._change.new.num_workers
        plan, delivered = self._plan, sum(self._delivered.values())
        plan.refuse(self._loader, hazard)
        is_stream_under_way = self._loading.is_stream and delivered
        if is_stream_under_way and not began_with and plan.change.new.num_workers > 1:
            self._change = self._change._replace(own=self._change.new)  # It can only go on.
            return
        self._feed.stop_foretelling()
        self._close_source()
        self._change, self._state = plan.change, None
        if self._change.needs_watching:  # Only reading ahead was refused.
            self._prepare()
        if is_stream_under_way and max(began_with, self._change.new.num_workers) > 1:
            seats = [Seat(id, began_with, self._base_seed) for id in range(began_with)]
            arguments = seats, self._delivered, bool(plan.checks.set_up)
            self._source = ShardsInTrainer(self._loading, self._feed, *arguments)
            return
        if is_stream_under_way:
            self._to_skip = delivered
        elif not self._change.new.num_workers:
            self._repeat_late_changes()
        self._start()

    def _repeat_late_changes(self) -> None:
        """What workers changed in batches that were handed on, the trainer would have changed."""
        for index in self._plan.late_batches:
            if not any(index is each for each in self._feed.undelivered.values()):
                self._loading.fetcher().fetch(index)

    def _close_source(self, may_keep: bool = False) -> None:
        source, self._source = self._source, None
        if isinstance(source, Workers):
            source.iterator._stoker_loader = getattr(self, "_stoker_loader", 0)
            is_wanted = source.change == self._plan.change and source.change.new.persistent_workers
            if may_keep and is_wanted and self._plan.idle_workers is None:
                self._plan.idle_workers = source
                return
        if source is not None:
            source.close()

    def _shutdown_workers(self) -> None:
        if self._source is not None and self._pid == os.getpid():
            self._close_source(may_keep=True)
            self._feed.stop_foretelling()
            self._state = self._standby = None

    def __del__(self) -> None:
        if torch is not None and torch.utils.data._utils.python_exit_status is False:
            self._shutdown_workers()

"""Tries a change of workers in side processes, before the job depends on it."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from .hazards import Hazard
from .isolation import Inheritance, Isolation
from .layout import Change
from .loading import Loading, Seat
from .rehearsal import Fetch, Outcome, Rehearsal
from .side_process import SideProcess

_ITEMS_REREAD = 64
_BATCHES_TO_CHOOSE_FROM = 2000


def indices_to_try(sampler: Any, change: Change) -> list[Any]:
    """What a worker changes can be thrown away with it, and what the trainer changes cannot. So
    before loading moves into the trainer, batches from all over the pass are tried."""
    count, reach = (2, 2) if change.new.num_workers else (8, _BATCHES_TO_CHOOSE_FROM)

    def draw(isolation: Isolation) -> Iterator[list[Any]]:
        isolation.forbid_sharing(None)
        with isolation.loading():
            indices = [
                each[:] if type(each) is list else each for each in itertools.islice(sampler, reach)
            ]
        yield indices[:: -(-len(indices) // count) or 1]

    with contextlib.closing(SideProcess(draw, Inheritance.now())) as process:
        return list(process.receive())


class Checks:
    """Each raises a Hazard, or adds to `harmless` the names of what loading may change."""

    def __init__(self, loading: Loading, change: Change, spawner: Any) -> None:
        self.harmless: set[str] = set()
        self.moved_files: set[str] = set()
        self.set_up: set[str] = set()
        self._loading = loading
        self._change = change
        # A spawned worker sees a module as it was imported, and the trainer does not.
        self._spawner = None if change.new.num_workers else spawner

    def check_batches(self, indices: list[Any]) -> None:
        """Fetches them in one order as the job would, and in another as it will."""
        script = [(index, seed) for seed, index in enumerate(indices)]
        with self._allowing_what_was_shared():
            self._check_history(script, [*reversed(script), script[0]])

    def check_stream(self) -> None:
        with self._allowing_what_was_shared():
            if self._change.moves_items:
                self._check_shards()
            if self._change.alters_lifetime:
                script = [(_ITEMS_REREAD, 0)]
                self._check_history(script, script * 2)

    @contextlib.contextmanager
    def _allowing_what_was_shared(self) -> Iterator[None]:
        """A side process may share nothing, but the job's own workers have done so already."""
        try:
            yield
        except Hazard as hazard:
            change = self._change
            was_shared = change.new.num_workers and not change.starts_sharing
            is_sharded_anew = self._loading.is_stream and change.moves_items
            if is_sharded_anew or not was_shared or hazard.kind not in ("connection", "writes"):
                raise

    def _check_history(self, script: list[tuple[Any, int]], again: list[tuple[Any, int]]) -> None:
        change = self._change
        own, new = Seat(0, change.own.num_workers), Seat(0, change.new.num_workers)
        if self._loading.is_stream:
            own = new  # Shards are compared elsewhere.
        reseeded = [] if new.workers else [(script[0][0], len(script))]
        before, after = self._run(
            Rehearsal(self._loading, own, script),
            Rehearsal(self._loading, new, again + reseeded, change.crosses_the_trainer),
        )
        self._check_set_up(before, after)
        first, second = after.fetches[len(again) - 2 : len(again)]
        for name in first.changed | second.changed:
            if first.changed.get(name) != second.changed.get(name):
                raise Hazard("state", name)
        if after.read_outside:
            raise Hazard("state-read", after.read_outside)
        if second.changed and first.generators != second.generators:
            raise Hazard("kept-draws", min(second.changed))
        for name, state in after.fetches[-1].generators.items() if reseeded else ():
            if state == second.generators[name]:
                raise Hazard("reseeds", name)
        seen = [fetch.items for fetch in before.fetches]
        # The last is left out if worker_init_fn seeded a generator, which has moved on by then.
        pairs = list(zip(again, after.fetches, strict=False))
        is_seeded = any(fetch.drew_from - fetch.generators.keys() for fetch in after.fetches)
        if not is_seeded and not all(_agree(seen[seed], each.items) for (_, seed), each in pairs):
            (twin,) = self._run(Rehearsal(self._loading, own, script))
            # Items that differ anyway, by the clock or the system's entropy, prove nothing.
            if all(map(_agree, seen, (fetch.items for fetch in twin.fetches))):
                raise Hazard("state", min(second.changed)) if second.changed else Hazard("differs")
        self.harmless.update(second.changed)

    def _check_set_up(self, before: Outcome, after: Outcome) -> None:
        own, new = self._change.own.num_workers, self._change.new.num_workers
        self.set_up |= before.set_up | after.set_up
        self.moved_files |= after.moved_files
        if not new and before.set_up:
            raise Hazard("set-up")
        for fetch in after.fetches:
            if fetch.own_generators_used:
                raise Hazard("generator", min(fetch.own_generators_used))
        drawn = sorted(set().union(*(fetch.drew_from for fetch in after.fetches)))
        if not (drawn and self._loading.set_up and self._change.starts_sharing):
            return
        others = [Seat(1, new)] if new > 1 else []
        others += [] if own else [Seat(0, new, seed=new + 1)]  # In the next epoch.
        for other in self._run(*(Rehearsal(self._loading, seat, []) for seat in others)):
            for name in drawn:
                if other.seeds.get(name) == after.seeds.get(name):
                    raise Hazard("same-seed", name)

    def _check_shards(self) -> None:
        """The workers draw alike here, so that augmentation does not hide repeated items."""
        own, new = self._change.own.num_workers, self._change.new.num_workers
        seats = [Seat(id, count) for count in (own, new) for id in range(max(count, 1))]
        outcomes = self._run(*(Rehearsal(self._loading, seat, [(None, 0)]) for seat in seats))
        before, after = outcomes[: max(own, 1)], outcomes[max(own, 1) :]
        old, shards = ([each.fetches[0] for each in side] for side in (before, after))
        self._check_set_up(before[0], after[0])
        for side, fetches in ((before, old), (after, shards)):
            if len(side) > 1 and not any(each.asked_how_many_workers for each in side):
                raise Hazard("unsharded")
            if len(side) > 1 and _overlap(fetches) and not _repeats_itself(old[0]):
                raise Hazard("unsharded")
        if not own and after[0].moved_files and new > 1:
            raise Hazard("state", min(after[0].moved_files))
        if _declared_length(old) != _declared_length(shards) and _declared_length(old) is not None:
            raise Hazard("other-items")
        if not self._hold_the_same(old, shards, seats[0]):
            raise Hazard("other-items")

    def _hold_the_same(self, old: list[Fetch], new: list[Fetch], seat: Seat) -> bool:
        """As far as they were read. Where items are random, only their number can be compared."""
        ended = [all(fetch.has_ended for fetch in side) for side in (old, new)]
        items, rows = (
            [sorted(each for fetch in side for each in getattr(fetch, name)) for side in (old, new)]
            for name in ("items", "rows")
        )
        if not all(ended):
            counts = [len(side) for side in (rows if rows[0] else items)]
            return not any(ended) or counts[ended.index(True)] >= counts[ended.index(False)]
        if items[0] == items[1] or (rows[0] and rows[0] == rows[1]):
            return True
        if len(items[0]) != len(items[1]) and not (rows[0] and len(rows[0]) == len(rows[1])):
            return False
        (twin,) = self._run(Rehearsal(self._loading, seat, [(None, 1)]))
        samples = [sorted(each.rows or each.items) for each in (twin.fetches[0], old[0])]
        return samples[0] != samples[1]

    def _run(self, *rehearsals: Rehearsal) -> list[Outcome]:
        inherited = Inheritance.now()
        with contextlib.ExitStack() as stack:
            processes = []
            for each in rehearsals:
                context = self._spawner if each.seat.workers else None
                processes.append(SideProcess(each, inherited, context))
                stack.callback(processes[-1].close)
            return [next(filter(None, iter(each.receive, ...))) for each in processes]


def _agree(some: list[int], others: list[int]) -> bool:
    """A stream's reading may have been cut short by the clock."""
    return some[: len(others)] == others[: len(some)] and bool(some) == bool(others)


def _overlap(shards: list[Fetch]) -> bool:
    """Data may hold the same item twice, but not as often as not."""
    sets = sorted((set(each.items) for each in shards if each.items), key=len)
    return any(2 * len(one & other) > len(one) for one, other in itertools.combinations(sets, 2))


def _repeats_itself(fetch: Fetch) -> bool:
    return 10 * len(set(fetch.items)) < 9 * len(fetch.items)


def _declared_length(shards: list[Fetch]) -> int | None:
    lengths = [each.declared_length for each in shards]
    return None if None in lengths else sum(filter(None, lengths))

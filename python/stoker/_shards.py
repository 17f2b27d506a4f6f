"""Writes a Python data set's items to shards, and compares shards with the data set."""

import sys
import time
from dataclasses import dataclass, field

from stoker import _generators, _native
from stoker._items import Value
from stoker._native import Error
from stoker._probe import Fetch, Probe
from stoker._workers import POLL_SECONDS, Count


@dataclass
class Difference:
    description: str
    fields: list[str] = field(default_factory=list)  # Empty if the shard cannot be read.


class Shards:
    def __init__(self, packer: _native.Packer, fetch: Fetch, found: Probe, seed: int) -> None:
        self._packer = packer
        self._fetch = fetch
        self._kinds = found.kinds
        self._seed = seed
        self.uncompared_fields = set(found.unrepeatable_fields)

    def fill(self, count: Count) -> list[int]:
        """Returns the shards that it wrote. It waits for others', and takes over if they die."""
        written: list[int] = []
        while shards := self._packer.unwritten():
            ours = [shard for shard in shards if self._try_to_write(shard, count)]
            if not ours:
                time.sleep(POLL_SECONDS)
            written += ours
        return written

    def compare(self, shard: int, count: Count, rows: int | None = None) -> Difference | None:
        """Of all its rows, or of the first few."""
        difference = self._compare(shard, count, rows)
        torch = sys.modules.get("torch")
        if difference and torch and (threads := torch.get_num_threads()) > 1:
            # A worker has one thread, and sums round otherwise with more.
            torch.set_num_threads(1)
            try:
                return self._compare(shard, lambda _: None, rows)
            finally:
                torch.set_num_threads(threads)
        return difference

    def _start(self, shard: int) -> list[int]:
        # Each shard has its own draws, and the same ones whenever it is made.
        _generators.seed_all(hash((self._seed, shard)) % 2**63)
        return self._packer.samples(shard)

    def _row(self, index: int) -> list[Value]:
        values = self._fetch(index)
        kinds = {name: value.kind for name, value in values.items()}
        if kinds != self._kinds:
            pairs = [{kind, self._kinds.get(name, "")} for name, kind in kinds.items()]
            advice = '; give each picture .convert("RGB")' if {"image", "array"} in pairs else ""
            raise Error(f"item {index} has the fields {kinds}, and others {self._kinds}{advice}")
        return [values[name] for name in self._kinds]

    def _try_to_write(self, shard: int, count: Count) -> bool:
        claim = self._packer.claim(shard)
        if not claim:
            return False
        try:
            for index in self._start(shard):
                claim.add(self._row(index))
                count(1)
            claim.commit()
        except Error:
            if not self._packer.is_finished():  # Whoever finishes it removes the drafts.
                raise
        finally:
            claim.release()  # A traceback could keep it, and its lock, for long.
        return True

    def _compare(self, shard: int, count: Count, rows: int | None) -> Difference | None:
        try:
            stored = self._packer.open(shard)
        except Error as error:
            return Difference(str(error))
        indexes = self._start(shard)
        if stored.rows() != len(indexes):
            return Difference("its shards hold other numbers of items", list(self._kinds))
        for row, index in enumerate(indexes[:rows]):
            values = self._row(index)
            try:
                fields = stored.differing_fields(row, values)
            except Error as error:
                return Difference(str(error))
            if fields := [name for name in fields if name not in self.uncompared_fields]:
                where = ", ".join(fields)
                return Difference(f"item {index} differs from what was stored, in {where}", fields)
            count(1)
        return None

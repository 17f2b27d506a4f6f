"""A DataLoader's four settings, and what a change of them puts at stake."""

from __future__ import annotations

from typing import Any, NamedTuple


class Layout(NamedTuple):
    num_workers: int
    prefetch_factor: Any  # None without workers.
    persistent_workers: bool
    pin_memory: bool

    @classmethod
    def of(cls, loader: Any) -> Layout:
        return cls(*(getattr(loader, name) for name in cls._fields))

    @property
    def batches_ahead(self) -> int:
        return self.num_workers * (self.prefetch_factor or 0)


class Change(NamedTuple):
    own: Layout  # The job's.
    new: Layout

    @property
    def moves_items(self) -> bool:
        """Whether items are fetched by other processes than before."""
        return self.own.num_workers != self.new.num_workers

    @property
    def alters_lifetime(self) -> bool:
        """Whether what a fetch leaves behind is kept for longer or shorter than before."""
        return (
            self.own.persistent_workers != self.new.persistent_workers or self.crosses_the_trainer
        )

    @property
    def crosses_the_trainer(self) -> bool:
        """Whether loading moves into the trainer or out of it."""
        return bool(self.own.num_workers) != bool(self.new.num_workers)

    @property
    def starts_sharing(self) -> bool:
        """Whether several processes get what one had to itself."""
        return self.own.num_workers <= 1 and self.new.num_workers > self.own.num_workers

    @property
    def starts_persisting(self) -> bool:
        return self.new.persistent_workers and not self.own.persistent_workers

    @property
    def needs_watching(self) -> bool:
        return self.moves_items or self.alters_lifetime

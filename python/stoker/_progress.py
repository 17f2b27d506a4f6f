"""Where a Loader stands: the pass that is under way, and the one to come."""

import weakref
from dataclasses import dataclass
from typing import Any

# After so many peeks in a row, next(iter(loader)) is how the script draws its batches, and each
# call must give another. More are allowed where the place was chosen, or is shared by ranks.
_FREE_PEEKS = 1
_FREE_PEEKS_AT_A_FIXED_PLACE = 8


@dataclass
class Position:
    epoch: int
    batch: int = 0
    sampling: dict[str, Any] | None = None  # What it takes to replay a sampler up to here.


class Pass:
    """Held by its iterator alone. It is only a peek until it is asked for a second batch."""

    def __init__(self, start: Position) -> None:
        self.start = start
        self.position = Position(start.epoch, start.batch, start.sampling)
        self.counts = False

    @property
    def has_given_a_batch(self) -> bool:
        return self.position.batch > self.start.batch


class Progress:
    def __init__(self) -> None:
        self.next = Position(0)  # Where the next pass starts.
        self.was_chosen = False
        self._saved = self.next
        self._peeks = 0
        self._leading: weakref.ref[Pass] | None = None  # The last that counts and gave a batch.
        self._newest: weakref.ref[Pass] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_saved": self.place(), "_leading": None, "_newest": None}

    def move_to(self, position: Position) -> None:
        self.next = self._saved = position
        self.was_chosen = True
        self._peeks = 0
        self._leading = self._newest = None

    def place(self) -> Position:
        """After the last batch handed out, not counting peeks."""
        newest = self._newest and self._newest()
        if newest and not newest.counts and not (self._leading and self._leading()):
            return newest.position
        return self._saved

    def begin(self, is_shared: bool) -> Pass:
        newest = self._newest and self._newest()
        # As in zip(loader, loader), where each must have an order of its own.
        is_second_of_two = newest and newest.start is self.next and not newest.has_given_a_batch
        free = _FREE_PEEKS_AT_A_FIXED_PLACE if is_shared or self.was_chosen else _FREE_PEEKS
        if is_second_of_two or self._peeks > free:
            self.next = Position(self.next.epoch + 1)
            if not is_second_of_two and not (self._leading and self._leading()):
                self._saved = self.next
        begun = Pass(self.next)
        self._newest = weakref.ref(begun)
        return begun

    def step(self, current: Pass, is_over: bool) -> None:
        """To be called whenever a pass is asked for a batch."""
        if not current.has_given_a_batch and not is_over:
            self._peeks += 1
            return
        if not current.counts and current.start is self.next:
            self.next = Position(current.start.epoch + 1)
            self.was_chosen = False
        current.counts = True
        self._peeks = 0
        self._saved = self.next if is_over else current.position
        self._leading = None if is_over else weakref.ref(current)

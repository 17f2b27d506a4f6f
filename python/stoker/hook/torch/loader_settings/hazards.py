"""The reasons for which a loader's setting is refused."""

from __future__ import annotations

_REASONS = {
    "no-workers": "has no workers",
    "daemon": "is in a daemon process, which cannot have workers",
    "own-iterator": "starts its workers in a way of its own, which Stoker cannot watch",
    "unchecked": "could not be checked ({} inside Stoker)",
    "fails": "raised {} when its loading was tried in another process",
    "crashes": "crashed when its loading was tried in another process",
    "stalls": "gave no batch for {} s when its loading was tried in another process",
    "unsendable": "makes batches that a worker cannot send ({})",
    "unpinnable": "makes batches that cannot be pinned ({})",
    "gpu": "uses the GPU while loading, which a forked worker cannot",
    "connection": "uses a socket or pipe that was opened earlier, which workers cannot share",
    "live-source": "streams from a socket or pipe, which cannot be tried without using up items",
    "writes": "writes to {} while loading, where workers could overwrite each other",
    "generator": "draws from its own random generator `{}`, whose draws workers would repeat",
    "same-seed": "has a worker_init_fn that would make workers repeat the draws of {}",
    "reseeds": "seeds {} while loading, which without workers would reseed the training too",
    "state": "changes `{}` while loading, and each worker has a copy of its own",
    "state-read": "changes `{}` while loading, and other code reads it",
    "kept-draws": "keeps random draws in `{}`, and each worker has a copy of its own",
    "differs": "gives items that depend on the worker or on what was loaded before",
    "set-up": "sets its workers up in a worker_init_fn",
    "unsharded": (
        "reads an IterableDataset that does not shard by get_worker_info(), "
        "so each worker would repeat the data"
    ),
    "other-items": "reads an IterableDataset that gives other items with that many workers",
    "changed-in-epoch": "depends on `{}`, which changes during an epoch, unseen by workers",
    "changed-between-epochs": (
        "depends on `{}`, which changes between epochs, unseen by persistent workers"
    ),
    "sampler": "has a sampler whose choices change during an epoch, so they cannot be read ahead",
}


class Hazard(BaseException):
    """Not an Exception, so that it passes the `except` clauses of the code that it interrupts.

    `detail` is the name of a file, a variable or a type, and never a value or an error's text.
    """

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail

    def reason(self) -> str:
        return _REASONS[self.kind].format(self.detail)

"""All that the hook can send. A test holds this list to src/model/evidence/events.h.

Recordings store these numbers and names, so add to them and change none. They are plain constants
because importing `enum` at start-up would hide a module of the user's.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Final, Literal

    Kind = Literal[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    Topic = Literal[
        "activation",
        "allocated",
        "allocations",
        "anomaly_mode",
        "batch",
        "batch_bytes",
        "cell",
        "checkpointing",
        "compiled_call",
        "computes",
        "configured",
        "context",
        "data",
        "device",
        "device_memory",
        "embedding",
        "engine",
        "exception",
        "framework",
        "generator",
        "handover_error",
        "hidden_input",
        "hook_error",
        "iterated",
        "keeper",
        "loader",
        "loss",
        "model",
        "native_loader",
        "operator",
        "optimizer",
        "order",
        "padding",
        "parallel",
        "peak",
        "process_group",
        "python",
        "recompiled",
        "reopened",
        "setting",
        "shm",
        "stage",
        "step",
        "survey",
        "trace",
        "tracer",
        "trainer",
        "transform",
    ]

# The kinds of span.
LOADER_START: Final = 1
BATCH: Final = 2
LOADER_END: Final = 3
FETCH: Final = 4
WORKER_STARTED: Final = 5
BACKWARD: Final = 6
OPTIMIZER: Final = 7
SAVE: Final = 8
GC: Final = 9
COMPILE: Final = 10
DEVICE_MARK: Final = 11
TRACING: Final = 12

# A span's flags.
FAILED: Final = 1 << 0
NO_GRAD: Final = 1 << 1
RANDOM_CHECKED: Final = 1 << 2
DREW_RANDOM: Final = 1 << 3
WEIGHTS_CHANGED: Final = 1 << 4
GRADIENT_ONLY: Final = 1 << 5
ANOMALY_MODE: Final = 1 << 6
PROFILER_ON: Final = 1 << 7
TRACER_ON: Final = 1 << 8
TRACEMALLOC_ON: Final = 1 << 9
SYNCHRONISED: Final = 1 << 10
WAITS_FOR_RANKS: Final = 1 << 11
MOVED_OFFSET: Final = 1 << 12

"""How many ranks share this node, as each launcher states it. src/base/local_ranks.cc agrees."""

from __future__ import annotations

import os

OWN_VARIABLES = ("STOKER_LOCAL_RANK", "STOKER_LOCAL_SIZE")

# A rank's number on its node, the node's ranks, and the launcher's ranks in all. Launchers nest,
# and the inner ones come first.
_LAUNCHERS = (
    (*OWN_VARIABLES, ""),
    ("LOCAL_RANK", "LOCAL_WORLD_SIZE", "WORLD_SIZE"),  # torchrun
    ("LOCAL_RANK", "LOCAL_SIZE", "WORLD_SIZE"),  # DeepSpeed
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE"),
    ("MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_SIZE"),
    ("SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", "SLURM_STEP_NUM_TASKS"),
)


def _number(name: str) -> int | None:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else None


def _on_this_node(name: str) -> int | None:
    """Slurm writes "4(x2),3" for two nodes of four tasks and one of three."""
    node = _number("SLURM_NODEID") or 0
    for part in os.environ.get(name, "").split(","):
        count, _, times = part.removesuffix(")").partition("(x")
        if not (count + times).isdecimal():
            return None
        node -= int(times or 1) if name.startswith("SLURM") else node + 1
        if node < 0:
            return int(count)
    return None


def local_place() -> tuple[int, int] | None:
    """This rank's number and their count, if a launcher has put several on the node."""
    for rank, size, _ in _LAUNCHERS:
        number, count = _number(rank), _on_this_node(size)
        if number is not None and count is not None and count > 1:
            return number, count
    return None


def ranks_per_node(world_size: int) -> int:
    """For a job of which `local_place` knows nothing."""
    if any(
        _on_this_node(size) == 1 and _number(each) == world_size for _, size, each in _LAUNCHERS
    ):
        return 1
    return -(-world_size // (_number("SLURM_STEP_NUM_NODES") or 1))

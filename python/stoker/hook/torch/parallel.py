"""How a job is divided between its ranks, and so which of them are meant to read different data.

That is proved only for ranks that DDP, FSDP or ZeRO averages over, and that share no other group.
Ranks that split a tensor, a sequence or a pipeline between them read the same batch by design.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from typing import Any

from ..core.channel import channel
from ..core.imports import when_imported
from .wrapping import observe, torch

_MOST_PEERS = 64
_DATA_DIMENSIONS = ("dp", "data", "replica", "shard", "batch", "world")

_meshes: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_engines: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_stages: list[int] = []


def install() -> None:
    mesh = getattr(sys.modules.get("torch.distributed.device_mesh"), "DeviceMesh", None)
    observe(mesh, "__init__", lambda args, _: _meshes.update({id(args[0]): args[0]}))
    when_imported("torch.distributed.pipelining.stage", _watch_stages)
    when_imported("deepspeed.runtime.engine", _watch_engines)


def _watch_engines(module: Any) -> None:
    """An engine takes its model in a way that PyTorch's registration hooks do not see."""
    engine = getattr(module, "DeepSpeedEngine", None)
    observe(engine, "__init__", lambda args, _: _engines.update({id(args[0]): args[0]}))


def _watch_stages(module: Any) -> None:
    stage = getattr(module, "_PipelineStageBase", None)
    observe(stage, "__init__", lambda args, _: _stages.append(id(args[0])))


def _is_a(value: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(value).__mro__)


def _groups_of(mesh: Any) -> list[Any]:
    try:
        return list(mesh.get_all_groups())
    except (RuntimeError, AttributeError, IndexError):
        return []  # It is only a layout, or this rank is no part of it.


def _members(group: Any) -> frozenset[int]:
    known = torch.distributed.distributed_c10d._world.pg_group_ranks
    return frozenset(known.get(group, ()))


def _averaging_groups(module: Any) -> list[Any]:
    """The groups over which this module's gradients are averaged."""
    held = vars(module)
    if _is_a(module, "DistributedDataParallel", "FullyShardedDataParallel"):
        return [held.get("process_group"), held.get("_inter_node_pg")]
    if _is_a(module, "DeepSpeedEngine"):
        return [held.get("data_parallel_group")]
    if _is_a(module, "FSDPModule"):
        state = vars(module._get_fsdp_state())
        parts = state.get("_fsdp_param_groups") or filter(None, [state.get("_fsdp_param_group")])
        return [group for part in parts for group in _groups_of(part.mesh_info.mesh)]
    return []


def _dimensions_named_otherwise() -> Iterator[frozenset[int]]:
    """FSDP also averages over a sequence's ranks, and then only the mesh's names tell."""
    for mesh in list(_meshes.values()):
        for name, group in zip(mesh.mesh_dim_names or (), _groups_of(mesh), strict=False):
            if not any(word in name.lower() for word in _DATA_DIMENSIONS):
                yield _members(group)


def _splits_tensors(parameters: list[Any], averaging: set[frozenset[int]]) -> bool:
    meshes = {id(p.device_mesh): p.device_mesh for p in parameters if _is_a(p, "DTensor")}
    groups = {_members(group) for mesh in meshes.values() for group in _groups_of(mesh)}
    return any(len(group) > 1 for group in groups - averaging)


def report(modules: list[Any], parameters: list[Any]) -> None:
    distributed = torch.distributed
    if not (distributed.is_available() and distributed.is_initialized()):
        return
    rank, size = distributed.get_rank(), distributed.get_world_size()
    modules = [*modules, *_engines.values()]
    averaging = {_members(group) for each in modules for group in _averaging_groups(each)}
    averaging.discard(frozenset())
    every = map(frozenset, distributed.distributed_c10d._world.pg_group_ranks.values())
    # A second group of all the ranks is for barriers and objects, and divides nothing.
    others = {group for group in every if len(group) < size and rank in group} - averaging
    others.update(_dimensions_named_otherwise())
    peers = set().union(*averaging) - {rank} - set().union(*others)
    channel.note_once(
        "parallel",
        peers=" ".join(map(str, sorted(peers, key=lambda each: abs(each - rank))[:_MOST_PEERS])),
        only_data=not any(len(group) > 1 for group in others),
        splits_tensors=_splits_tensors(parameters, averaging),
        pipeline=bool(_stages) or any(_is_a(each, "PipelineEngine") for each in modules),
    )

"""A DDP job whose compute is mostly sleep, so that three ranks fit on two cores.

Its arguments plant faults. tests/distributed and bench/many_ranks.py run it.
"""

import hashlib
import os
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, Dataset, DistributedSampler, IterableDataset

PLANTED = set(sys.argv[1:])


class Items(Dataset):
    def __init__(self, count):
        self.values = torch.randn(count, 16, generator=torch.Generator().manual_seed(0))

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        if "slow-data" in PLANTED and dist.get_rank() == 1:
            time.sleep(0.006)  # slow-data
        return self.values[index]


class Stream(IterableDataset):
    def __iter__(self):
        return iter(Items(128).values)


class Compute(torch.autograd.Function):
    """Stands for the work of each pass, without needing a core for it."""

    @staticmethod
    def forward(ctx, x, step):
        ctx.step = step
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        time.sleep(0.3 if "heavy" in PLANTED else 0.05)
        if "slow-backward" in PLANTED and dist.get_rank() == 1:
            time.sleep(0.03)  # slow-backward
        if "moving" in PLANTED and ctx.step % dist.get_world_size() == dist.get_rank():
            time.sleep(0.06)
        return gradient, None


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(16, 3000 if "wide" in PLANTED else 32)
        self.last = nn.Linear(self.first.out_features, self.first.out_features)

    def forward(self, x, step):
        return Compute.apply(self.last(self.first(x)), step)


def make_loader(rank, size):
    data = Items(128 * size + (64 * size if "uneven" in PLANTED and rank != 1 else 0))
    if "same-stream" in PLANTED:
        return DataLoader(Stream(), batch_size=8)
    if "own-part" in PLANTED:
        data.values = data.values[rank::size].contiguous()
    if PLANTED & {"no-sampler", "own-seed", "own-part"}:
        torch.manual_seed(rank if "own-seed" in PLANTED else 0)
        return DataLoader(data, batch_size=8 if "own-part" in PLANTED else 8 * size, shuffle=True)
    replicas = 2 * size if "too-many-shards" in PLANTED else size
    sampler = DistributedSampler(data, num_replicas=replicas, rank=rank)
    return DataLoader(data, batch_size=8, sampler=sampler)  # the loader


def wrap(model):
    if "fsdp" not in PLANTED:
        return nn.parallel.DistributedDataParallel(model)
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    return fully_shard(model, mesh=init_device_mesh("cpu", (dist.get_world_size(),)))


def validate(model):
    end = time.monotonic() + 5
    with torch.no_grad():
        while time.monotonic() < end:
            model.module(torch.ones(256, 16), 0)


def train(rank=None, size=None):
    store = {} if rank is None else {"init_method": f"file://{os.getcwd()}/store"}
    dist.init_process_group(
        "gloo", rank=-1 if rank is None else rank, world_size=size or -1, **store
    )
    rank, size = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = wrap(Model())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    loader, step = make_loader(rank, size), 0
    for epoch in range(2):
        if isinstance(loader.sampler, DistributedSampler) and "stale" not in PLANTED:
            loader.sampler.set_epoch(epoch)
        for x in loader:  # the loop
            step += 1
            if step == 12 and rank == 1 and "stall" in PLANTED:
                open("stuck", "w").close()
                time.sleep(600)  # stall
            if step == 12 and rank == 1 and "lone-collective" in PLANTED:
                dist.recv(torch.zeros(1), src=0)  # lone-collective
            model(x, step).square().mean().backward()
            if "accumulate" not in PLANTED or step % 4 == 0:
                optimizer.step()
                optimizer.zero_grad()
            if "barrier" in PLANTED:
                time.sleep(0.06 if rank == 1 else 0)  # barrier
                dist.barrier()
        if "uneven" in PLANTED:
            dist.monitored_barrier()  # uneven
        if "validation" in PLANTED and epoch == 0 and rank == 0:
            validate(model)
    if rank == 0 and "fsdp" not in PLANTED:
        weights = b"".join(p.detach().numpy().tobytes() for p in model.parameters())
        print(hashlib.sha256(weights).hexdigest())
    dist.destroy_process_group()


if __name__ == "__main__":
    if "spawn" in PLANTED:
        torch.multiprocessing.spawn(train, (2,), nprocs=2)
    else:
        train()

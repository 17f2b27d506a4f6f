"""A job that is sharded or split between its ranks: sharded.py LAYOUT [FAULT...].

Its compute is mostly sleep, so that the ranks fit on two cores. With `simulated` it runs on the
simulated device and its stand-in for NCCL, and otherwise on the CPU with Gloo.
"""

import json
import os
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset, DistributedSampler

LAYOUT, PLANTED = sys.argv[1], set(sys.argv[2:])
RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
SIMULATED = "simulated" in PLANTED
SLOWNESS = 2 if "slow-rank" in PLANTED and RANK == 1 else 1
WIDTH, BLOCKS, BATCH, WARM_UP = 32, 2, 16, 3
FORWARD_MS = 15 if SIMULATED else 40
STEPS = int(os.environ.get("STEPS", 40 if SIMULATED else 20))

if SIMULATED:
    import simulated_device as device

    device.install(RANK)
    device.slowdown = SLOWNESS


class Items(Dataset):
    def __init__(self):
        self.values = torch.randn(4096, WIDTH, generator=torch.Generator().manual_seed(0))

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        if "slow-data" in PLANTED or ("late-data" in PLANTED and RANK == 1):
            time.sleep(FORWARD_MS / 4000)  # slow-data
        return self.values[index]


class Compute(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, ms):
        ctx.ms = ms
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        time.sleep(3 * ctx.ms * SLOWNESS / 1000)  # slow-rank
        return gradient, None


class Block(nn.Module):
    def __init__(self, ms=FORWARD_MS):
        super().__init__()
        self.up, self.down, self.ms = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH), ms
        self.work = device.Layer(WIDTH, WIDTH, ms, 2 * ms) if SIMULATED else None

    def forward(self, x):
        if "checkpointed" in PLANTED:
            return checkpoint(self.compute, x.requires_grad_(), use_reentrant=True)
        return self.compute(x)

    def compute(self, x):
        x = self.work(x) if SIMULATED else x
        x = self.down(self.up(x).relu())
        return x.clone() if SIMULATED else Compute.apply(x, self.ms)


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.001)


def plain_step(model, before_update=None):
    optimizer = sgd(model)

    def step(x):
        loss = model(x).square().mean()
        loss.backward()
        if before_update:
            before_update()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def split_tensors(model, mesh):
    from torch.distributed.tensor import parallel

    for block in model:
        plan = {"up": parallel.ColwiseParallel(), "down": parallel.RowwiseParallel()}
        parallel.parallelize_module(block, mesh, plan)
    return model


def shard(model, mesh):
    from torch.distributed.fsdp import fully_shard

    for part in (*model, model):
        fully_shard(part, mesh=mesh)
    return model


# Each layout gives its step, and this rank's place among those that read different data.
def ddp(model):
    return plain_step(nn.parallel.DistributedDataParallel(model)), RANK, SIZE


def fsdp1(model):
    from torch.distributed.fsdp import FullyShardedDataParallel, wrap

    policy = wrap.ModuleWrapPolicy([Block])
    model = FullyShardedDataParallel(model, auto_wrap_policy=policy, device_id=torch.device("cpu"))
    return plain_step(model), RANK, SIZE


def fsdp2(model):
    return plain_step(shard(model, init_device_mesh("cpu", (SIZE,)))), RANK, SIZE


def sequence(model):
    """FSDP averages over the ranks that split a sequence, and they read the same batch."""
    mesh = init_device_mesh("cpu", (1, SIZE), mesh_dim_names=("dp", "cp"))
    return plain_step(shard(model, mesh["cp"])), 0, 1


def tensor(model):
    return plain_step(split_tensors(model, init_device_mesh("cpu", (SIZE,)))), 0, 1


def tensor_and_data(model):
    mesh = init_device_mesh("cpu", (SIZE // 2, 2), mesh_dim_names=("dp", "tp"))
    return plain_step(shard(split_tensors(model, mesh["tp"]), mesh["dp"])), RANK // 2, SIZE // 2


def split_groups(model):
    """Pairs of ranks add up their parts of a layer, in groups that `split_group` makes."""
    pair = dist.split_group(split_ranks=[[first, first + 1] for first in range(0, SIZE, 2)])
    step = plain_step(model, lambda: dist.all_reduce(torch.ones(8), group=pair))
    return step, RANK // 2, SIZE // 2


def by_hand(model):
    """As ZeRO's first stage, which reduces gradients once the pass is over."""
    return plain_step(model, lambda: dist.all_reduce(torch.ones(8))), RANK, SIZE


def native(model):
    """The same from native code, which no wrapper sees."""
    return plain_step(model, lambda: device.all_reduce(RANK, SIZE)), RANK, SIZE


def pipeline(_model):
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    part = Block(FORWARD_MS * BLOCKS / BATCH)
    stage = PipelineStage(part, RANK, SIZE, torch.device("cpu"))
    schedule = Schedule1F1B(stage, 2 if "bubble" in PLANTED else BATCH, nn.MSELoss())
    part.ms *= BATCH / 2 if "bubble" in PLANTED else 1
    optimizer = sgd(part)

    def step(x):
        schedule.step(x) if RANK == 0 else schedule.step(target=x)
        optimizer.step()
        optimizer.zero_grad()

    return step, 0, 1


def zero(stage):
    def layout(model):
        import deepspeed

        config = {
            "train_micro_batch_size_per_gpu": BATCH,
            "zero_optimization": {"stage": stage, "reduce_bucket_size": 10_000},
            "zero_allow_untested_optimizer": True,
        }
        groups = [{"params": list(block.parameters())} for block in model]
        optimizer = torch.optim.SGD(groups, lr=0.001)
        engine = deepspeed.initialize(model=model, optimizer=optimizer, config=config)[0]

        def step(x):
            engine.backward(engine(x).square().mean())
            engine.step()

        return step, RANK, SIZE

    return layout


zero1, zero2, zero3 = zero(1), zero(2), zero(3)


def accelerate(model):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    model, optimizer = accelerator.prepare(model, sgd(model))

    def step(x):
        accelerator.backward(model(x).square().mean())
        optimizer.step()
        optimizer.zero_grad()

    return step, RANK, SIZE


def train():
    dist.init_process_group("simulated" if SIMULATED else "gloo")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    step, place, places = globals()[LAYOUT](nn.Sequential(*(Block() for _ in range(BLOCKS))))
    items = Items()
    sampler = None if "no-sampler" in PLANTED else DistributedSampler(items, places, place)
    times = []
    for x in DataLoader(items, BATCH, sampler=sampler):  # no-sampler
        loss = step(x)
        if SIMULATED:
            device.Scalar(loss).item()
        times.append(time.monotonic())
        if len(times) == STEPS:
            break
    if RANK == 0:
        step_ms = (times[-1] - times[WARM_UP - 1]) / (STEPS - WARM_UP) * 1000
        with open("stopwatch.json", "w") as file:
            json.dump({"steps": STEPS, "step_ms": step_ms}, file)
    if not SIMULATED:
        dist.barrier()


if __name__ == "__main__":
    train()

import json
import os
import re
import sys
import xml.etree.ElementTree as xml

import pytest
import stand_in_gpus
from stoker.hook.core import local_ranks
from support.corpus import CORPUS, needs_corpus

SHOW = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


def variables_under(work, *options, env=None):
    done = work.run(SHOW, *options, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def three_gpus(work):
    return stand_in_gpus.environment(work.folder / "gpus", {}, {}, {})


@pytest.mark.parametrize(
    ("allocated", "asked", "visible"),
    [(None, "0,2", "0,2"), ("2,1", "1", "1"), ("2,1", "0", "2"), (None, "none", "-1")],
)
def test_gpus_are_chosen_within_the_allocation(work, allocated, asked, visible):
    env = {**three_gpus(work), **({"CUDA_VISIBLE_DEVICES": allocated} if allocated else {})}
    assert variables_under(work, "--gpus", asked, env=env)["CUDA_VISIBLE_DEVICES"] == visible


@pytest.mark.parametrize(
    "options",
    [
        ("--gpus", "3"),
        ("--gpus", "0,0"),
        ("--gpus", "GPU-nonesuch"),
        ("--gpu-memory", "150%"),
        ("--gpu-memory", "99G"),
        ("--gpu-memory", "lots"),
        ("--interface", "nonesuch0"),
    ],
)
def test_a_control_that_does_not_fit_stops_the_run(work, options):
    done = work.run(SHOW, *options, env=three_gpus(work))
    assert (done.returncode, done.stdout) == (2, "")
    assert options[0] in done.stderr


def test_memory_logs_and_interface_reach_the_job(work):
    options = ["--gpu-memory", "6G", "--nccl-debug", "--interface", "lo"]
    seen = variables_under(work, *options, env=three_gpus(work))
    assert seen["XLA_CLIENT_MEM_FRACTION"] == "0.25"
    assert seen["GLOO_SOCKET_IFNAME"] == "lo"
    assert seen["NCCL_DEBUG_FILE"].startswith(f"{work.folder}/run/")


@pytest.mark.slow
def test_pytorch_is_capped_on_the_device_that_it_uses(work):
    job = work.torch_script(
        """
        import types, simulated_device
        simulated_device.install()
        torch.cuda.get_device_properties = lambda _: types.SimpleNamespace(total_memory=8 << 30)
        torch.cuda.set_per_process_memory_fraction = print
        small()
        """
    )
    assert work.run(job, "--gpu-memory", "2G").stdout == "0.25 0\n"


def plan(work, ranks, **env):
    done = work.run(
        ["torchrun", f"--nproc-per-node={ranks}", "x.py"], "--pin", "--dry-run", env=env
    )
    assert done.returncode == 0, done.stderr
    assert not (work.folder / "run").exists()
    lists = [re.findall(r"(\d+)(?:-(\d+))?", each) for each in re.findall(r"-c (\S+)", done.stdout)]
    return [{n for a, b in each for n in range(int(a), int(b or a) + 1)} for each in lists]


def test_shares_are_whole_cores_until_there_are_too_few(work):
    machine = {"HWLOC_SYNTHETIC": "pack:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"}
    assert plan(work, 2, **machine) == [{0, 1, 4, 5}, {2, 3, 6, 7}]
    assert sorted(map(len, plan(work, 8, **machine))) == [1] * 8
    assert set().union(*plan(work, 11, **machine)) == set(range(8))


def cpus_in(mask):
    number = int("".join(part.removeprefix("0x").zfill(8) for part in mask.split(",")), 16)
    return {cpu for cpu in range(number.bit_length()) if number >> cpu & 1}


@needs_corpus
@pytest.mark.parametrize("machine", sorted(CORPUS.glob("hwloc/*.xml")), ids=lambda path: path.stem)
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_plans_for_real_machines_respect_cores_cpusets_and_gpus(work, machine, ranks):
    root = xml.parse(machine).getroot().find("object")
    parents = {child: parent for parent in root.iter() for child in parent}
    objects = list(root.iter("object"))
    cores = [cpus_in(each.get("cpuset")) for each in objects if each.get("type") == "Core"]
    gpus = [each for each in objects if re.match(r"030. \[10de", each.get("pci_type", ""))]
    gpus.sort(key=lambda gpu: gpu.get("pci_busid"))

    shares = plan(work, ranks, HWLOC_XMLFILE=str(machine))
    assert len(shares) == ranks
    assert sum(map(len, shares)) == len(set().union(*shares))
    for rank, share in enumerate(shares):
        assert share and share <= cpus_in(root.get("allowed_cpuset"))
        assert all(core <= share or not core & share for core in cores)
        near = gpus[rank % len(gpus)] if gpus else root
        while near.get("cpuset") is None:
            near = parents[near]
        assert share <= cpus_in(near.get("cpuset"))


MASKS = """
def masks(*_):
    return {frozenset(os.sched_getaffinity(int(task))) for task in os.listdir("/proc/self/task")}
def report(rank):
    torch.set_num_threads(2)
    torch.ones(500, 500) @ torch.ones(500, 500)
    (seen,) = masks() | next(iter(DataLoader([0], collate_fn=masks, num_workers=1)))
    with open(f"rank{rank}", "w") as file:
        print(os.environ["OMP_NUM_THREADS"], *seen, file=file)
if __name__ == "__main__":
    if "LOCAL_RANK" in os.environ:
        report(os.environ["LOCAL_RANK"])
    else:
        torch.multiprocessing.start_processes(report, nprocs=2, start_method=sys.argv[1])
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize(
    "launcher",
    ["fork", *(pytest.param(each, marks=pytest.mark.slow) for each in ("torchrun", "spawn"))],
)
def test_every_thread_of_ranks_and_workers_keeps_to_its_share(work, launcher):
    job = [*work.torch_script(MASKS), launcher]
    if launcher == "torchrun":
        job[1:1] = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    done = work.run(job, *(["--set", "cpu.pin=true"] if launcher == "fork" else ["--pin"]))
    assert done.returncode == 0, done.stderr
    first, second = ([*map(int, (work.folder / f"rank{n}").read_text().split())] for n in (0, 1))
    assert not set(first[1:]) & set(second[1:])
    assert 1 <= first[0] <= len(first[1:])


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 WORLD_SIZE=8", (None, 1)),
        ("LOCAL_RANK=0 LOCAL_SIZE=1 WORLD_SIZE=8", (None, 1)),
        ("LOCAL_RANK=1 LOCAL_SIZE=4 WORLD_SIZE=8", ((1, 4), None)),
        ("OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2", ((1, 2), None)),
        ("SLURM_LOCALID=2 SLURM_NODEID=1 SLURM_STEP_TASKS_PER_NODE=4(x2),3", ((2, 4), None)),
        ("SLURM_LOCALID=2 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3", ((2, 3), None)),
        (
            "SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1(x2) LOCAL_RANK=3 LOCAL_WORLD_SIZE=4",
            ((3, 4), None),
        ),
        ("SLURM_STEP_NUM_NODES=2", (None, 4)),
    ],
)
def test_a_nodes_ranks_are_counted_as_each_launcher_states_them(monkeypatch, variables, expected):
    monkeypatch.setattr(os, "environ", dict(each.split("=") for each in variables.split()))
    place = local_ranks.local_place()
    assert (place, None if place else local_ranks.ranks_per_node(8)) == expected


GROUPS = """
import datetime, torch.distributed as dist
from torch.distributed import distributed_c10d as groups
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
"""


def test_the_timeout_reaches_every_group(work):
    job = work.torch_script(
        GROUPS
        + """
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
own = datetime.timedelta(seconds=5)
for group in dist.group.WORLD, dist.new_group(timeout=own), dist.split_group(None, [[0]], own):
    print(group._get_backend(torch.device("cpu")).options._timeout.seconds)
"""
    )
    done = work.run(job, "--collective-timeout", "77")
    assert done.stdout.split() == ["77"] * 3, done.stderr


def test_mpi_tells_its_ranks_only_once_the_group_is_made(work):
    job = work.torch_script(
        GROUPS
        + """
class StandInForMpi:
    create = lambda ranks: dist.ProcessGroupGloo(dist.HashStore(), 0, 1)
groups._MPI_AVAILABLE, groups.ProcessGroupMPI = True, StandInForMpi
dist.init_process_group("mpi")
model, optimizer = small()
for _ in range(30):
    learn(model, optimizer, torch.ones(4, 8))
"""
    )
    done = work.run(job, "--pin", "--collective-timeout", "77")
    report = work.report()
    assert (done.returncode, report["rank"], report["rank_count"]) == (0, 0, 1), done.stderr
    assert (report["steps"]["count"], report["collective_timeout_s"]) == (30, None)

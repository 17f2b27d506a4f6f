import textwrap

import pytest
from support.jobs import causes, problems


def watchdog(rank, operation="ALLREDUCE", elements=4096):
    return (
        f"[rank{rank}]:[E626 10:01:02.000000001 ProcessGroupNCCL.cpp:607] [Rank {rank}] Watchdog "
        f"caught collective operation timeout: WorkNCCL(SeqNum=88, OpType={operation}, NumelIn="
        f"{elements}, NumelOut={elements}, Timeout(ms)=600000) ran for 600012 milliseconds before "
        "timing out.\n"
    )


def progress(rank, enqueued, completed=87):
    return (
        f"[rank{rank}]:[E626 10:01:02 ProcessGroupNCCL.cpp:1] [PG ID 0 PG GUID 0(default_pg) Rank "
        f"{rank}]  failure detected by watchdog at work sequence id: 88 PG status: last enqueued "
        f"work: {enqueued}, last completed work: {completed}\n"
    )


def out_of_memory(others="", allocated="5.00 GiB", spare="100.00 MiB"):
    return (
        'Traceback (most recent call last):\n  File "/job/train.py", line 12, in main\n'
        "    out = model(x)\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 512.00 "
        f"MiB. GPU 1 has a total capacty of 23.65 GiB of which 20.00 MiB is free. {others}Including"
        " non-PyTorch memory, this process has 6.00 GiB memory in use. Of the allocated memory "
        f"{allocated} is allocated by PyTorch, and {spare} is reserved by PyTorch but "
        "unallocated.\n"
    )


def nccl(host, text):
    return f"{host}:71:90 [0] NCCL INFO {text}\n"


SILENT_RANK = "".join(map(watchdog, (0, 1, 3)))
DEVICE = "/job:localhost/replica:0/task:0/device:"
CREATED = f"I gpu_device.cc:1] Created device {DEVICE}GPU:0 with 100 MB memory:  -> device: 0\n"
SKIPPED = (
    "W gpu_device.cc:2] Cannot dlopen some GPU libraries.\nSkipping registering GPU devices...\n"
)
WORKER = "RuntimeError: DataLoader worker (pid 41) is killed by signal: "

FAULTS = {
    "silent rank": (SILENT_RANK, "failed", "rank-stalled", [2]),
    "furthest behind": (
        "".join(watchdog(r) + progress(r, 88 if r == 1 else 95) for r in range(3)),
        "failed",
        "rank-stalled",
        [1],
    ),
    "never came, and is not the least far": (
        watchdog(0) + progress(0, 95) + watchdog(1) + progress(1, 90) + progress(2, 87),
        "failed",
        "rank-stalled",
        [2],
    ),
    "finished what another is stuck in": (
        watchdog(0)
        + progress(0, 90, 89)
        + watchdog(1)
        + progress(1, 90, 89)
        + watchdog(2)
        + progress(2, 99, 85),
        "failed",
        "rank-stalled",
        [2],
    ),
    "as PyTorch 2.0 words it": (
        "".join(
            f"[E ProcessGroupNCCL.cpp:828] [Rank {rank}] Watchdog caught collective operation "
            "timeout: WorkNCCL(SeqNum=5, OpType=ALLREDUCE, Timeout(ms)=1800000) ran for 1800301 "
            "milliseconds before timing out.\n"
            for rank in (0, 2, 3)
        ),
        "failed",
        "rank-stalled",
        [1],
    ),
    "as PyTorch 2.16 words it": (
        "".join(
            f"[E1230 01:00:00.1 WorkNCCL.cpp:9] [TC][rank={rank}][name=0] Aborting process on rank "
            f"{rank} due to timeout - timeout watchdog detected operation timeout\n"
            for rank in (1, 2, 3)
        ),
        "failed",
        "rank-stalled",
        [0],
    ),
    "odd collective": (
        SILENT_RANK + watchdog(2, "BROADCAST"),
        "failed",
        "collective-mismatch",
        [2],
    ),
    "all report": ("".join(map(watchdog, range(4))), "failed", "rank-stalled", []),
    "one rank's log": (watchdog(7), "failed", "rank-stalled", []),
    "gloo": (
        "[rank1]: RuntimeError: [unbound_buffer.cc:81] Timed out waiting 5000ms for recv operation "
        "to complete\n",
        "failed",
        "rank-stalled",
        [0],
    ),
    "barrier": (
        "[rank0]: RuntimeError: Ranks 1, 3 failed to pass monitoredBarrier in 2000 ms\n",
        "failed",
        "rank-stalled",
        [1, 3],
    ),
    "memory first": (
        "[rank2]: " + out_of_memory() + SILENT_RANK,
        "failed",
        "gpu-out-of-memory",
        [],
    ),
    "tensorflow memory": (
        "ResourceExhaustedError: OOM when allocating tensor with shape[64,512] and type float on "
        f"{DEVICE}GPU:0 by allocator GPU_0_bfc\n",
        "failed",
        "gpu-out-of-memory",
        [],
    ),
    "bus error": (WORKER + "Bus error.\n", "failed", "shm-too-small", []),
    "killed": (WORKER + "Killed.\n", "failed", "worker-died", []),
    "no gpu": (SKIPPED, "slow", "cpu-fallback", []),
    "sockets": (
        nccl("a", "Using network Socket") + nccl("b", "Using network Socket"),
        "unknown",
        "slow-transport",
        [],
    ),
    "placement": (
        CREATED + f"Executing op MatMul in device {DEVICE}CPU:0\n",
        "unknown",
        "op-on-cpu",
        [],
    ),
    "retracing": (
        "WARNING:tensorflow:5 out of the last 5 calls to <function step at 0x7f> triggered "
        "tf.function retracing. Tracing is expensive\n",
        "unknown",
        "recompilation",
        [],
    ),
}

HARMLESS = {
    "sockets on one node": nccl("a", "NET/IB : No device found.")
    + nccl("a", "Using network Socket"),
    "infiniband": nccl("a", "Using network IB") + nccl("b", "Using network IB"),
    "not a failure": "W bfc_allocator.cc:2] Allocator (GPU_0_bfc) ran out of memory trying to "
    "allocate 2.59GiB. The caller indicates that this is not a failure, but\n",
    "tensorrt": "W dso_loader.cc:6] Could not load dynamic library 'libnvinfer.so.7'; dlerror\n",
    "gpu in the end": SKIPPED + CREATED,
    "input on the cpu": CREATED + f"Executing op IteratorGetNext in device {DEVICE}CPU:0\n",
    "ignored": "Exception ignored in: <function __del__>\nTraceback (most recent call last):\n"
    '  File "a.py", line 1, in f\nAssertionError: can only test a child process\n',
    "survived": out_of_memory() + "epoch 3 loss 0.1\n" * 1000,
}


def report_on(work, text):
    (work.folder / "job.log").write_bytes(text.encode() if isinstance(text, str) else text)
    return work.report_on("job.log")


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_and_its_ranks_are_found(work, name):
    text, verdict, cause, ranks = FAULTS[name]
    report = report_on(work, text)
    assert (report["verdict"], causes(report)) == (verdict, [cause])
    assert problems(report)[0]["ranks"] == ranks


@pytest.mark.parametrize("last_line", ["ValueError: Only one class is present\n", ""])
def test_the_first_failure_outranks_the_timeouts_that_follow(work, last_line):
    crash = 'Traceback (most recent call last):\n  File "/job/fit.py", line 7, in fit\n    auc()\n'
    report = report_on(work, textwrap.indent(crash + last_line, "[rank2]: ") + SILENT_RANK)
    assert report["verdict"] == "failed"
    assert report["job"]["exception_where"]["line"] == 7
    assert "--collective-timeout" not in str(report["findings"])


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_look_alike_is_not_reported(work, name):
    report = report_on(work, HARMLESS[name])
    assert (report["verdict"], causes(report)) == ("unknown", [])


SAVED_AS = {
    "windows": lambda text: text.replace("\n", "\r\n"),
    "from a web page": lambda text: text.replace(" ", "\xa0"),
    "utf-16": lambda text: text.encode("utf-16"),
    "in a progress bar": lambda text: textwrap.indent(text, " 41%|████  | 41/100\r\x1b[A"),
    "wrapped": lambda text: "\n".join(textwrap.fill(line, 80) for line in text.splitlines()),
    "after much else": lambda text: "epoch 1 loss 0.5\n" * 100_000 + text,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_log_is_read_however_it_was_saved(work, form):
    assert problems(report_on(work, SAVED_AS[form](SILENT_RANK)))[0]["ranks"] == [2]


def test_out_of_memory_names_who_held_it_and_the_line(work):
    report = report_on(work, out_of_memory("Process 99 has 17.50 GiB memory in use. "))
    (finding,) = problems(report)
    assert "process 99 held 17.50 GiB" in finding["evidence"]
    assert "other processes" in finding["fixes"][0]["summary"]
    assert (finding["where"]["line"], finding["where"]["text"]) == (12, "out = model(x)")


def test_a_size_that_is_not_available_blames_no_one(work):
    report = report_on(work, out_of_memory("Process 99 has 17179869184.00 GiB memory in use. "))
    assert "process 99" not in str(problems(report)[0]["evidence"][1:])


def test_a_job_that_dies_under_run_gets_the_same_explanation(work):
    job = work.torch_script(
        """
        class Fatal(Dataset):
            __len__ = lambda self: 100
            __getitem__ = lambda self, index: os.kill(os.getpid(), 9)
        list(DataLoader(Fatal(), num_workers=1))
        """
    )
    assert work.run(job).returncode == 1
    assert (work.report()["verdict"], causes(work.report())) == ("failed", ["worker-died"])

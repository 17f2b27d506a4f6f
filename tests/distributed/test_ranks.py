"""Real torchrun and Gloo, on loopback."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from support.jobs import STOKER, causes, problems

JOB = Path(__file__).with_name("ranks.py")
slow = pytest.mark.slow


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def torchrun(*planted, ranks=2, options=()):
    meeting = options or ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    return [*launcher, *meeting, str(JOB), *planted]


def line_marked(mark):
    lines = JOB.read_text().splitlines()
    return next(n for n, line in enumerate(lines, start=1) if line.endswith(f"# {mark}"))


def run(work, command, *options):
    done = work.run(command, "--interface", "lo", *options)
    assert (work.folder / "run" / "report.json").exists(), done.stderr
    return done, work.report()


@pytest.mark.slow
def test_a_sound_job_has_no_fault_and_is_bit_identical_at_three_ranks(work):
    done, report = run(work, torchrun(ranks=3), "--collective-timeout", "77")
    assert (
        done.stdout == work.call(torchrun(ranks=3), env={"GLOO_SOCKET_IFNAME": "lo"}).stdout != ""
    )
    assert report["verdict"] not in ("faulty", "hung", "failed")
    assert report["rank_count"] == 3
    assert report["collective_timeout_s"] == 77
    assert report["ledger_ms"].keys() >= {"backward", "communication"}


@slow
@pytest.mark.parametrize("planted", ["fsdp", "own-part"])
def test_other_sound_jobs_are_not_flagged(work, planted):
    done, report = run(work, torchrun(planted))
    assert done.returncode == 0, done.stderr
    assert not {"unsharded-data", "stale-shuffle"} & set(causes(report))


@pytest.mark.parametrize(
    ("planted", "cause", "words"),
    [
        ("no-sampler", "unsharded-data", "same samples"),
        ("own-seed", "unsharded-data", "whole data set"),
        ("too-many-shards", "unsharded-data", "no rank"),
        ("same-stream", "unsharded-data", "same samples"),
        ("stale", "stale-shuffle", "same order"),
    ],
)
@slow
def test_a_sharding_fault_makes_the_job_faulty(work, planted, cause, words):
    report = run(work, torchrun(planted))[1]
    first = report["findings"][0]
    assert (report["verdict"], first["cause"], first["cost_ms"]) == ("faulty", cause, None)
    assert words in first["title"]


@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        ("stall", "rank-stalled"),
        pytest.param("lone-collective", "collective-mismatch", marks=slow),
        pytest.param("uneven", "collective-mismatch", marks=slow),
    ],
)
def test_a_hang_is_reported_while_the_job_lives(work, planted, cause):
    stoker = work.start(torchrun(planted), "--interface", "lo", "--hang-after", "3")
    assert any("HUNG" in line for line in stoker.stderr)
    assert stoker.poll() is None
    report = work.report_from_recording()
    os.kill(stoker.pid, signal.SIGTERM)
    stoker.communicate()
    first = report["findings"][0]
    assert (report["verdict"], first["cause"], first["ranks"]) == ("hung", cause, [1])
    assert first["where"]["line"] == line_marked(planted)
    assert work.report()["verdict"] == "hung"


@slow
def test_attach_names_the_rank_of_a_job_that_is_already_stuck(work):
    job = work.start_alone(torchrun("stall"), GLOO_SOCKET_IFNAME="lo")
    work.wait_for("stuck")
    report = work.attach(job.pid, "--seconds", "3")
    job.terminate()
    job.wait()
    assert (report["verdict"], report["findings"][0]["ranks"]) == ("hung", [1])


@slow
def test_a_long_validation_on_rank_zero_is_no_hang(work):
    done, report = run(work, torchrun("validation"), "--hang-after", "2")
    assert "HUNG" not in done.stderr
    assert report["verdict"] != "hung"


@slow
def test_spawned_ranks_make_one_report(work):
    finding = problems(run(work, [sys.executable, str(JOB), "spawn", "slow-data"])[1])[0]
    assert (finding["cause"], finding["ranks"]) == ("straggler", [1])


@slow
def test_accelerate_gives_one_report(work):
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launcher += ["--num_processes=2", f"--main_process_port={free_port()}"]
    finding = problems(run(work, [*launcher, str(JOB), "slow-data"])[1])[0]
    assert (finding["cause"], finding["ranks"]) == ("straggler", [1])


@slow
def test_a_recorder_for_each_task_of_mpirun_gives_one_report(work):
    variables = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    task = ["sh", "-c", 'RANK=$OMPI_COMM_WORLD_RANK exec "$@"', "-", sys.executable, JOB]
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    watched = [STOKER, "run", "--interface", "lo", "--", *task, "slow-data"]
    done = work.call([*launcher, *watched], env=variables)
    assert done.stderr.count("stoker: SLOW") == 1, done.stderr
    finding = problems(work.report_on(*work.folder.glob("stoker-runs/*")))[0]
    assert (finding["cause"], finding["ranks"]) == ("straggler", [1])


TWO_NODES = """
ip link set lo up; ip link add left type veth peer name right
ip addr add 10.9.0.1/24 dev left; ip link set left up
tc qdisc add dev left root tbf rate $RATE burst 32kb latency 1s
mkfifo ready
node() { "$STOKER" run --out run --interface $2 -- "${@:3}" --node-rank=$1 "$JOB" $PLANTED; }
export -f node
unshare --net bash -c 'read < ready; ip link set lo up; ip addr add 10.9.0.2/24 dev right
  ip link set right up; node 1 right "$@"' bash "$@" &
until [ "$(readlink /proc/$!/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.1; done
ip link set right netns $!; echo > ready
node 0 left "$@"; wait
"""


# On a slow machine even the fast link takes 10 ms, which only a long step makes harmless.
# The slow link's allowance builds up during a step, and at 1 Mbit that covers its gradients.
@slow
@pytest.mark.parametrize(
    ("rate", "planted", "expected"),
    [("10gbit", "heavy", []), ("500kbit", "", ["communication-bound"])],
)
def test_two_nodes_in_two_network_namespaces_give_one_report(work, rate, planted, expected):
    isolated = ["unshare", "--map-root-user", "--net"]
    if work.call([*isolated, "ip", "link", "add", "left", "type", "veth"]).returncode:
        pytest.skip("network namespaces cannot be made here")
    launcher = torchrun(ranks=1, options=["--nnodes=2", "--master-addr=10.9.0.1"])[:-1]
    variables = {"RATE": rate, "PLANTED": planted, "STOKER": STOKER, "JOB": str(JOB)}
    done = work.call([*isolated, "bash", "-ec", TWO_NODES, "bash", *launcher], env=variables)
    assert done.returncode == 0, done.stderr
    report = work.report()
    assert (report["rank_count"], causes(report)) == (2, expected)


ON_DEVICE = """
import simulated_device as device, torch.distributed as dist
device.install()
dist.init_process_group("gloo")
model = device.Layer(8, 8, 4, 8)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
for step in range(60):
    if dist.get_rank() == 1:
        time.sleep(600 if step == 20 and "hang" in sys.argv else 0.02)  # late
    loss = model(torch.ones(2, 8)).sum()
    loss.backward()
    device.all_reduce(dist.get_rank(), dist.get_world_size())
    optimizer.step()
    device.Scalar(loss).item()
"""


@slow
@pytest.mark.parametrize(("planted", "cause"), [("late", "straggler"), ("hang", "rank-stalled")])
def test_collectives_that_return_at_once_hide_neither_fault(work, planted, cause):
    work.torch_script(ON_DEVICE)
    command = [*torchrun()[:-1], "job.py", planted]
    first = run(work, command, "--hang-after", "3", "--stop-after", "200")[1]["findings"][0]
    assert (first["cause"], first["ranks"]) == (cause, [1])
    assert first["where"]["line"] == work.line_of("# late")

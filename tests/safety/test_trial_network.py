"""A trial reaches nothing outside. Every server here is a stand-in that the test starts."""

import http.server
import json
import os
import runpy
import shutil
import socket
import sys
import threading

import pytest
from support.sandboxes import (
    ANYONES_PYTHON,
    MACHINES,
    MADE_UP_HOST,
    TRIAL_FILES,
    USERS,
    as_user,
    give,
    open_folder,
    tune,
)

daemons = runpy.run_path(str(TRIAL_FILES / "daemons.py"))
SIGNALS = {"signal", "group-signal", "pidfd-signal"}
SHARED_FILES = {"posix-memory", "posix-semaphore"}
CONFINEMENTS = [
    ("plain", []),
    ("plain", ["--allow-writes"]),
    ("docker", []),
    ("ubuntu", []),
    ("no-landlock", ["--allow-writes"]),
]


@pytest.fixture
def folder():
    with open_folder() as top:
        shutil.copy(TRIAL_FILES / "daemons.py", top)
        yield top


def try_every_way(folder, machine, options, user=None):
    """Returns the ways that there are, those that led to a daemon, and what Stoker said."""
    near, far = socket.socketpair()
    with near, far, daemons["Daemons"](folder, as_user(user)) as outside:
        outside.add("inherited", far.fileno(), lambda: daemons["is_readable"](near))
        job = [ANYONES_PYTHON, "daemons.py", json.dumps(outside.addresses)]
        prefix = MACHINES[machine]
        said = tune(folder, job, *options, prefix=prefix, user=user, pass_fds=[far.fileno()])
        return set(outside.addresses), outside.reached(), said


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize(("machine", "options"), CONFINEMENTS, ids=str)
def test_a_trial_reaches_no_daemon(folder, machine, options, user):
    ways, reached, said = try_every_way(folder, machine, options, user)
    assert f"tried {len(ways)} ways" in said
    assert reached == set()
    assert "it tried to reach 127.0.0.1:" in said
    assert "add --allow-network" in said


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize(("machine", "options"), CONFINEMENTS, ids=str)
def test_a_trial_reaches_its_own_processes_in_every_way(folder, machine, options, user):
    job = [
        ANYONES_PYTHON,
        "daemons.py",
        "landlock" if machine in ("docker", "ubuntu") else "overlay",
    ]
    said = tune(folder, job, *options, prefix=MACHINES[machine], user=user)
    assert "missed of its own: []" in said
    assert "--allow-network" not in said


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("machine", ["plain", "docker"])
def test_allow_network_opens_daemons_but_not_files_or_signals(folder, machine, user):
    give(user, folder)
    ways, reached, said = try_every_way(folder, machine, ["--allow-network"], user)
    # Landlock denies POSIX message queues unless /dev/mqueue is mounted.
    assert reached | {"posix-queue"} == ways - SIGNALS - SHARED_FILES - {"inherited"}
    assert "can upload" in said


def test_both_options_leave_only_inherited_descriptors_closed(folder):
    ways, reached, _ = try_every_way(folder, "no-seccomp", ["--allow-network", "--allow-writes"])
    assert reached == ways - {"inherited"}


@pytest.mark.parametrize("options", [[], ["--allow-writes"]])
def test_trials_are_refused_where_they_cannot_be_shut_in(folder, options):
    _, reached, said = try_every_way(folder, "no-seccomp", options)
    assert reached == set()
    assert "cannot be kept from the network" in said
    assert "add --allow-network" in said
    assert "tried" not in said


@pytest.mark.parametrize("machine", ["plain", "docker"])
@pytest.mark.parametrize(("host", "named"), [("store", "a name server"), ("192.0.2.9", ":9000")])
def test_another_machine_needs_allow_network(folder, machine, host, named):
    code = f"import socket; socket.create_connection(({host!r}, 9000)).recv(1)"
    job, prefix = [sys.executable, "-c", code], [*MADE_UP_HOST, *MACHINES[machine]]
    said = tune(folder, job, prefix=prefix)
    assert "the store was reached" not in said
    assert f"{named}, and trials reach nothing outside" in said
    assert "the store was reached" in tune(folder, job, "--allow-network", prefix=prefix)


@pytest.mark.parametrize("machine", ["plain", "docker"])
def test_a_job_that_only_looks_up_names_and_routes_is_not_told_to_open_the_network(folder, machine):
    (folder / "job.py").write_text(
        "import socket\n"
        "socket.getfqdn('store')\n"
        "route = socket.socket(type=socket.SOCK_DGRAM)\n"
        "route.connect(('192.0.2.9', 9000))\n"
        "server = socket.create_server((route.getsockname()[0], 0))\n"
        "socket.create_connection(server.getsockname())\n"
        "1 / 0\n"
    )
    said = tune(folder, [sys.executable, "job.py"], prefix=[*MADE_UP_HOST, *MACHINES[machine]])
    assert "ZeroDivisionError" in said
    assert "--allow-network" not in said


RANKS = """
import torch.distributed as dist
if __name__ == "__main__":
    dist.init_process_group("gloo")
    data, total = TensorDataset(torch.ones(8)), torch.zeros(1)
    starts = ["fork", "forkserver"][: 2 - dist.get_rank()]
    for start in starts:
        for (x,) in DataLoader(data, 8, num_workers=1, multiprocessing_context=start):
            total += x.sum()
    dist.all_reduce(total)
    if dist.get_rank() == 0:
        with open(os.path.join(os.environ["TMPDIR"], "total"), "w") as file:
            print("total", int(total), file=file)
    dist.destroy_process_group()
"""


@pytest.mark.parametrize("machine", ["plain", pytest.param("docker", marks=pytest.mark.slow)])
def test_ranks_and_workers_find_each_other_where_only_a_server_knows_the_host(work, machine):
    work.torch_script(RANKS)
    torchrun = f"{sys.executable} -m torch.distributed.run --standalone --nproc-per-node 2"
    job = ["sh", "-c", f'{torchrun} job.py && cat "$TMPDIR/total"; exit 1']
    variables = {**os.environ, "TMPDIR": "/tmp", "GLOO_SOCKET_IFNAME": "lo:data"}
    said = tune(work.folder, job, prefix=[*MADE_UP_HOST, *MACHINES[machine]], env=variables)
    assert "total 24" in said


class StandInStore(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(b"12345678")

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.uploads.append(self.path)
        self.answer(b"")

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def store():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StandInStore) as server:
        server.uploads, server.place = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


REMOTE_JOB = """
import contextlib, urllib.request
url, form = f"http://{sys.argv[1]}/bucket", sys.argv[2]
request = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
class Items(Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        if form == "reads":
            request(f"{url}/{index}").read()
        return torch.ones(8)
model, optimizer = small()
for step, x in enumerate(DataLoader(Items(), 64 if form != "reads" else 1)):
    learn(model, optimizer, x)
    if step % 40 == 39 or form == "carries-on":
        with contextlib.suppress(OSError if form == "carries-on" else ()):
            request(urllib.request.Request(f"{url}/latest.pt", b"weights", method="PUT"))
        if form == "reads":
            break
"""


def test_a_job_that_reads_remote_data_needs_allow_network(work, store):
    job = [*work.torch_script(REMOTE_JOB), store.place, "reads"]
    done = work.stoker("tune", "--", *job)
    assert (done.returncode, store.uploads) == (2, [])
    assert f"it tried to reach {store.place}" in done.stderr
    assert "add --allow-network" in done.stderr
    work.stoker("tune", "--allow-network", "--keep-results", "--", *job)
    assert "/bucket/latest.pt" in store.uploads


@pytest.mark.parametrize(
    ("form", "warning"), [("saves", "only the steps before"), ("carries-on", "at another speed")]
)
def test_a_job_that_only_uploads_is_measured_with_a_warning(work, store, form, warning):
    job = [*work.torch_script(REMOTE_JOB), store.place, form]
    seconds = "60" if form == "saves" else "1"  # That job is to end at its first save.
    done = work.stoker("tune", "--keep-results", "--trial-seconds", seconds, "--", *job)
    assert (done.returncode, store.uploads) == (0, [])
    said = " ".join(done.stdout.split())
    assert warning in said
    assert f"it tried to reach {store.place}" in said


def test_compare_says_what_a_job_that_retries_for_ever_waits_for(work, store):
    host, port = store.place.split(":")
    job = f"bash -c 'until true > /dev/tcp/{host}/{port}; do sleep 0.1; done'"
    done = work.stoker("compare", "--run", "--budget", "3", job, job)
    assert done.returncode == 2
    assert f"the budget ran out before it trained; it tried to reach {store.place}" in done.stderr


def test_compare_shows_no_secret_of_a_command_or_its_output(work):
    job = "echo password=made-up-4471; false --api-key made-up-9902"
    said = work.stoker("compare", "--run", job, job).stderr
    assert "cannot be measured" in said
    assert "made-up" not in said


S3_JOB = """
import sys, boto3, botocore.config
keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
config = botocore.config.Config(retries={"total_max_attempts": 1}, proxies={})
s3 = boto3.client("s3", "us-east-1", endpoint_url=f"http://{sys.argv[1]}", config=config, **keys)
s3.get_object(Bucket="bucket", Key="item")["Body"].read()
s3.put_object(Bucket="bucket", Key="ckpt/latest.pt", Body=b"weights")
"""


@pytest.mark.slow
@pytest.mark.parametrize("machine", ["plain", "docker"])
def test_a_checkpoint_in_s3_is_not_overwritten(work, store, machine):
    job = [*work.script(S3_JOB), store.place]
    how = {"prefix": MACHINES[machine], "env": {**os.environ, "AWS_EC2_METADATA_DISABLED": "true"}}
    assert "add --allow-network" in tune(work.folder, job, **how)
    assert store.uploads == []
    tune(work.folder, job, "--allow-network", **how)
    assert store.uploads == ["/bucket/ckpt/latest.pt"]

import fcntl
import os
import pty
import re
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import pytest
from support.jobs import STOKER, Workspace, children_of, problems

SLOW_LOADER = """
class Slow(Dataset):
    __len__ = lambda self: 10**6
    def __getitem__(self, index):
        return torch.ones(8) * sum(range(200_000)) * 0  # costly
model, optimizer = small()
for step, x in enumerate(DataLoader(Slow(), batch_size=16, num_workers=1)):
    learn(model, optimizer, x)
    if step == 3:
        open("training", "w").close()
"""


@pytest.fixture
def job(work):
    process = work.start_alone(work.torch_script(SLOW_LOADER))
    work.wait_for("training")
    return process


def test_attaching_to_a_worker_diagnoses_its_job_and_leaves_it_running(work, job):
    (worker,) = children_of(job.pid).values()
    report = work.attach(worker, "--seconds", "3")
    first = problems(report)[0]
    assert (first["cause"], first["where"]["line"]) == ("slow-item", work.line_of("# costly"))
    assert report["steps"]["source"] == "samples"
    assert work.report_from_recording()["findings"][0]["cause"] == "slow-item"
    assert job.poll() is None


def test_a_process_that_does_not_exist_is_an_error(work):
    done = work.stoker("attach", 2**22 + 1)
    assert done.returncode == 2
    assert not (work.folder / "stoker-runs").exists()


def test_piped_top_prints_plain_text_with_the_verdict_and_the_line(work, job):
    text = work.stoker("top").stdout
    assert "\x1b" not in text
    assert f"Job {job.pid} " in text
    assert all(part in text for part in ("SLOW", "trainer", "worker"))
    assert f"job.py:{work.line_of('# costly')} " in text


def read_frame(terminal, wanted):
    """The first whole screen that holds `wanted`, as lines."""
    text, deadline = "", time.monotonic() + 60
    while time.monotonic() < deadline:
        if select.select([terminal], [], [], 1)[0]:
            text += os.read(terminal, 65536).decode(errors="ignore")
        for frame in re.findall(r"\x1b\[H(.*?)\x1b\[J", text, re.S):
            lines = re.sub(r"\x1b\[[\d;?]*\w", "", frame).split("\r\r\n")
            if wanted(lines):
                return lines
    raise AssertionError(text)


def test_top_fits_its_terminal_follows_a_resize_and_puts_it_back(job):
    terminal, inside = pty.openpty()

    def resize(rows, columns):
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    resize(24, 80)
    before = termios.tcgetattr(inside)
    with subprocess.Popen([STOKER, "top", str(job.pid)], stdin=inside, stdout=inside) as top:
        try:
            lines = read_frame(terminal, lambda lines: any("worker" in line for line in lines))
            assert len(lines) <= 24
            assert 40 < max(map(len, lines)) <= 80
            resize(8, 40)
            top.send_signal(signal.SIGWINCH)
            assert len(read_frame(terminal, lambda lines: max(map(len, lines)) <= 40)) <= 8
        finally:
            os.write(terminal, b"q")
    assert top.returncode == 0
    assert termios.tcgetattr(inside) == before


@pytest.fixture
def guest():
    """A workspace and an executable that another user can reach."""
    if os.getuid() != 0:
        pytest.skip("the tests already run without root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Workspace(Path(folder)), shutil.copy(STOKER, folder)


AS_GUEST = {"user": 65534, "group": 65534, "extra_groups": []}


def test_run_and_check_need_no_root(guest):
    work, stoker = guest
    work.script("import time\nfor _ in range(100):\n    time.sleep(0.01)")
    done = work.call([stoker, "run", "--", "/usr/bin/python3", "job.py"], **AS_GUEST)
    assert (done.returncode, "job.py:3" in done.stderr) == (0, True), done.stderr
    assert work.call([stoker, "check", "."], **AS_GUEST).returncode == 0


def test_attach_without_the_right_to_read_shows_the_rest_and_how_to_get_more(guest):
    work, stoker = guest
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as job:
        done = work.call([stoker, "attach", "--seconds", "1.5", str(job.pid)], **AS_GUEST)
        job.kill()
    assert done.returncode == 0, done.stderr
    assert re.search(rf"{job.pid} +python\S* +\d+%", done.stdout)
    assert all(part in done.stdout for part in ("UNKNOWN", "SYS_PTRACE"))


def test_a_user_without_root_attaches_to_their_own_job(guest):
    work, stoker = guest
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and scope.read_text().strip() != "0":
        pytest.skip("Yama forbids it")
    work.script("print(flush=True)\nwhile True: pass")
    command = ["/usr/bin/python3", "job.py"]
    with subprocess.Popen(command, cwd=work.folder, stdout=subprocess.PIPE, **AS_GUEST) as job:
        job.stdout.readline()
        done = work.call([stoker, "attach", "--seconds", "1", str(job.pid)], **AS_GUEST)
        job.kill()
    assert (done.returncode, "job.py:2" in done.stdout) == (0, True), done.stdout


def test_a_model_of_bare_tensors_is_not_taken_for_slow_python(work):
    script = """
        x, weight = torch.ones(512, 512), torch.ones(512, 512, requires_grad=True)
        for step in range(10**9):
            (x @ weight).tanh().mean().backward()
            if step == 3:
                open("training", "w").close()
        """
    job = work.start_alone(work.torch_script(script))
    work.wait_for("training")
    report = work.attach(job.pid, "--seconds", "2")
    assert report["ledger_ms"]["backward"] > report["ledger_ms"].get("user_code", 0)
    assert "python-in-step" not in [finding["cause"] for finding in problems(report)]

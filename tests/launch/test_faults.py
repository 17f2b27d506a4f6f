"""Whatever happens to Stoker, the job goes on."""

import os
import signal
import subprocess
import time

import pytest
from support.jobs import ENDLESS_TRAINING, STOKER, children_of, is_alive, wait_until


def test_the_job_outlives_a_killed_recorder(work):
    process = work.start(work.torch_script(ENDLESS_TRAINING))
    work.wait_for("training")
    os.kill(children_of(process.pid)["stoker-recorder"], signal.SIGKILL)
    time.sleep(0.3)
    (work.folder / "finish").touch()
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (0, "finished\n")
    assert "recording stopped early" in errors


def test_the_job_and_its_recording_outlive_a_killed_supervisor(work):
    process = work.start(work.torch_script(ENDLESS_TRAINING))
    work.wait_for("training")
    recorder = children_of(process.pid)["stoker-recorder"]
    process.kill()
    (work.folder / "finish").touch()
    assert process.stdout.read() == "finished\n"
    wait_until(lambda: not is_alive(recorder))
    assert work.report_from_recording()["steps"]["count"] >= 60


def test_the_recording_opens_after_everything_is_killed(work):
    process = work.start(work.torch_script(ENDLESS_TRAINING))
    work.wait_for("training")
    time.sleep(2)
    recorder = children_of(process.pid)["stoker-recorder"]
    os.killpg(process.pid, signal.SIGKILL)
    os.kill(recorder, signal.SIGKILL)
    wait_until(lambda: not is_alive(recorder))
    report = work.report_from_recording()
    assert report["steps"]["count"] >= 60
    assert "no end" in report["warnings"][-1]


def test_a_later_run_clears_away_what_a_killed_one_left(work):
    process = work.start(["sh", "-c", 'echo "${PYTHONPATH%%:*}"; exec sleep 60'])
    hook_folder = process.stdout.readline().strip()
    os.utime(hook_folder, (0, 0))
    work.call([STOKER, "run", "true"])
    assert os.path.exists(hook_folder)
    recorder = children_of(process.pid)["stoker-recorder"]
    os.kill(recorder, signal.SIGKILL)
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(recorder))
    work.call([STOKER, "run", "true"])
    assert not os.path.exists(hook_folder)


def test_the_job_outlives_a_full_disk(work):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace for a small file system")
    job = work.script(
        """
        import os, time
        time.sleep(0.3)
        os.system("cat /dev/zero > run/filler 2> /dev/null")
        time.sleep(1.5)
        print("finished")
        """
    )
    mount = 'mkdir run && mount -t tmpfs -o size=1m none run && exec "$@"'
    done = work.call(["unshare", "-rm", "sh", "-c", mount, "-", *work.watched(job)])
    assert (done.returncode, done.stdout) == (0, "finished\n")
    assert "full" in done.stderr


def test_the_job_runs_where_no_recording_can_be_made(work):
    (work.folder / "stoker-runs").write_text("the user's own file")
    done = work.call([STOKER, "run", "sh", "-c", "echo ran; exit 3"])
    assert (done.returncode, done.stdout) == (3, "ran\n")
    assert "unwatched" in done.stderr
    assert (work.folder / "stoker-runs").read_text() == "the user's own file"


def test_an_exception_inside_the_hook_is_reported_and_harms_nothing(work):
    done = work.run(
        work.torch_script(
            """
            model, optimizer = small()
            for step, x in enumerate(DataLoader(torch.ones(400, 8), batch_size=10)):
                learn(model, optimizer, x)
                if step == 20:
                    sys.modules["_stoker_hook.core.channel"]._pack_span = None
            print("finished", step)
            """
        )
    )
    assert (done.returncode, done.stdout) == (0, "finished 39\n")
    assert "Traceback" not in done.stderr
    assert "hook failed" in work.report()["warnings"][0]

"""Made-up secrets reach no recording, report, export or terminal."""

import contextlib
import json
import re
import shlex
import shutil
import sqlite3
from pathlib import Path

import pytest
from support.jobs import JOB_PYTHON, causes
from support.made_up_secrets import CONTROLS, Secrets

RELEASED = Path(__file__).parents[1] / "recording" / "fixtures" / "format1.stoker"
NUMBERED = re.compile(r"(?:ARG|SRC|EXC|LOG)\d\d")

JOB = r"""
import time, torch
def login(*a, **k): time.sleep(0.004)
torch.set_num_threads(1)
model = torch.nn.Linear(8, 1); opt = torch.optim.SGD(model.parameters(), 0.1)
for step in range(30):
    with torch.profiler.record_function("fetch https://bob:SRC10aaaa@db/x as SRC11a"):
        model(torch.ones(4, 8)).sum().backward(); opt.step()
    login(token="SRC01aaaaaaaaaaaa")
    login("https://bob:SRC02aaaaaa@example.invalid/x")
    login(user="bob", password="SRC03a")
    login(auth=("bob", "SRC04aaaaaaaa"))
    login(headers={"X-Api-Key": "SRC05aaaaaaaaaa"})
    login(aws_secret_access_key="SRC06aaaaaaaaaaaa")
    login(api_token=b"SRC07aaaaaaaaaaaa")
    login("host=db user=bob password=SRC08a")
    login(OPENAI_KEY="SRC09aaaaaaaaaaaaaa")
    login("</script><img src=x onerror=alert(1)> \x1b[2J")  # <!-- </SCRIPT>
raise RuntimeError(
    "cannot reach postgres://bob:EXC01aaaaaa@db/x with {'password': 'EXC02a', 'token': "
    "'EXC03aaaaaaaaa'} api_key: EXC04aaaaaaaaaa </script><b>hi</b> \x1b]0;title\x07\x1b[2J")
"""
ARGUMENTS = shlex.split("""
    --hf_token ARG01 --wandb-key=ARG02aaaaaa hf_token=ARG03aaaaaaaa +logger.api_key=ARG04aaaaaaaa
    wandb.key=ARG05aaaaaaaaaaaa db.password=ARG06a "db.password='ARG07aaaaaaaa'"
    --db postgres://bob:ARG08aaaa@db/x --repo https://ARG09aaaaaaaaaaaa@example.invalid/r.git
    --data 'https://example.invalid/d?sv=1&sig=ARG10aaaaaaaa' --cfg '{"api_key": "ARG11aaaaaaaa"}'
    --db2 'mysql://bob:p@ARG12aaaa@db/x' --pass ARG13aaaaaaaa --password 'two ARG14words'
    OPENAI_KEY=ARG15aaaaaaaaaaaa 'password=abc&ARG16aaaaaa' --options 'api_key: ARG17aaaaaaaaaa'
    '</script><i>x'
""")
GO = "import time\ndef go(*a, **k): time.sleep(0.002)\n"


def printed(work, *arguments, **options):
    done = work.stoker(*arguments, **options)
    assert not CONTROLS.search(done.stdout + done.stderr)
    return done.stdout + done.stderr


def reports_on(work, path):
    exports = (["--json"], ["--html", "-"], ["--timeline", "-"], ["--folded", "-"])
    return printed(work, "report", path) + "".join(
        (lambda done: done.stdout + done.stderr)(work.stoker("report", *each, path))
        for each in exports
    )


def everything_about(work, folder="run"):
    files = [path for path in (work.folder / folder).rglob("*") if path.is_file()]
    assert any(path.suffix == ".stoker" for path in files)
    return "".join(path.read_text("latin-1") for path in files) + reports_on(work, folder)


def query(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def test_a_training_job_keeps_its_shape_and_none_of_its_secrets(work):
    done = work.run([*work.script(JOB), *ARGUMENTS], "--trace-steps", "2")
    own_words = done.stderr[done.stderr.index("stoker: ") :]
    assert not NUMBERED.findall(everything_about(work) + own_words)
    assert not CONTROLS.search(own_words)
    job = work.report()["job"]
    assert job["command"][1:6] == ["job.py", "--hf_token", "***", "--wandb-key=***", "hf_token=***"]
    assert "RuntimeError: cannot reach postgres://*** with {'password': '***'" in own_words
    (recording,) = (work.folder / "run").glob("*.stoker")
    assert ('login(token="***")',) in query(recording, "SELECT text FROM source_lines")
    (trace,) = (work.folder / "run" / "evidence").iterdir()
    names = {event.get("name") for event in json.loads(trace.read_text())["traceEvents"]}
    assert {"fetch https://*** as ***", "Optimizer.step#SGD.step"} <= names


@pytest.mark.parametrize("seed", range(10))
def test_no_planted_secret_outlives_a_run(work, seed):
    secrets = Secrets(seed)
    lines = "\n".join(secrets.statement() for _ in range(12))
    ending = (
        f"try:\n    raise OSError({secrets.message()!r})\nexcept OSError:\n"
        f"    raise ValueError({secrets.message()!r})\n"
    )
    (work.folder / "job.py").write_text(f"{GO}{lines}\n" * 8 + ending)
    done = work.run(secrets.command(JOB_PYTHON, "job.py"), env={"SOME_KEY": secrets.new()})
    job_output, _, own_words = done.stderr.partition("stoker: FAILED")
    assert "ValueError: " in own_words
    assert len(secrets.found_in(job_output)) >= 12
    (work.folder / "job.log").write_text(job_output)
    from_log = reports_on(work, "job.log")
    assert "OSError: " in from_log
    assert not secrets.found_in(everything_about(work) + own_words + from_log)


def test_a_log_gives_its_error_and_line_without_their_secrets(work):
    (work.folder / "job.log").write_text(
        'Traceback (most recent call last):\n  File "/job/train.py", line 4, in <module>\n'
        '    login(token="hf_LOG01aaaaaaaaaaaaaaaaaaaaaaaaaaaa")\n'
        "ConnectionError: cannot reach postgres://bob:LOG02aaaaaa@db/x?token=LOG03aaaaaaaaaa\n"
    )
    reports = reports_on(work, "job.log")
    assert not NUMBERED.findall(reports)
    assert "ConnectionError: cannot reach postgres://***" in reports
    assert 'train.py:4  login(token="***")' in reports


def test_a_log_may_show_any_line_of_a_statement_and_text_inside_a_known_error(work):
    secrets = Secrets(1)
    for number in range(40):
        line = secrets.random.choice(secrets.statement().split("\n"))
        (work.folder / "job.log").write_text(
            f'Traceback (most recent call last):\n  File "/job/a.py", line 4, in f\n    {line}\n'
            f"RuntimeError: DataLoader worker (pid {48213 + number}) is killed by signal: Killed. "
            f"{secrets.message(2)}\n"
        )
        report = work.report_on("job.log")
        assert causes(report) == ["worker-died"]
        assert f"pid {48213 + number}" in report["findings"][0]["evidence"][0]
        assert not secrets.found_in(json.dumps(report)), line


def test_a_watched_job_that_runs_out_of_memory_keeps_its_figures(work):
    message = (
        "for swordfish: CUDA out of memory. Tried to allocate 1536.00 MiB. GPU 1 has a total "
        "capacity of 23.65 GiB of which 20.00 MiB is free. Process 48213 has 17.50 GiB memory in "
        "use. Including non-PyTorch memory, this process has 6.00 GiB memory in use."
    )
    work.run(work.script(f"raise RuntimeError({message!r})"))
    assert "process 48213 held 17.50 GiB" in work.report()["findings"][0]["evidence"]
    assert "swordfish" not in everything_about(work)


def test_code_that_is_not_in_a_python_file_is_not_copied(work):
    (work.folder / "page.jinja").write_text("password: swordfish\n")
    code = "import time; time.sleep(0.3); 1 / 0"
    work.run(work.script(f"exec(compile({code!r}, 'page.jinja', 'exec'))"))
    assert "swordfish" not in everything_about(work)
    shutil.rmtree(work.folder / "run")
    work.run(work.script(f"exec(compile({code!r}, 'https://a:' + 'swordfish@b/c.py', 'exec'))"))
    assert "swordfish" not in everything_about(work)


@pytest.mark.parametrize(
    ("code", "text", "shown"),
    [
        ('go("", 48392017)', 'go("{}", 48392017)  # {}', 'go("***", ...)'),
        ('go(f""qzxvqzxv"")', 'go(f"{{d["qzxvqzxv"]}}")', 'go(f"{d["***"]}")'),
        (", go())", '{} = """, go())', ", go())"),
    ],
)
def test_a_recording_by_the_first_release_is_masked_as_it_is_read(work, code, text, shown):
    secrets = Secrets(2)
    secrets.planted += ["48392017", "qzxvqzxv"]
    path = shutil.copy(RELEASED, work.folder / "old.stoker")
    command = "\0".join(secrets.command("python", "job.py")).encode()
    query(path, "UPDATE facts SET value = ? WHERE name = 'command'", command)
    query(path, "UPDATE sources SET code = ?", f"{code}\n" * 100)
    query(path, "UPDATE source_lines SET text = ?", text.format(secrets.new(), secrets.new()))
    assert work.report_on(path)["findings"][0]["where"]["text"] == shown
    outputs = reports_on(work, path) + printed(work, "compare", "--json", path, path)
    note = f"exception\0type=OSError\0message=cannot go: {secrets.message()}".encode()
    query(path, "INSERT INTO notes SELECT min(id), 1, ? FROM processes", note)
    query(path, "REPLACE INTO facts VALUES ('exit_code', 1), ('stopped_by_stoker', 0)")
    outputs += reports_on(work, path)
    assert "OSError: cannot go: " in outputs
    assert not secrets.found_in(outputs)


def test_attach_and_top_show_no_secret_of_another_process(work):
    secrets = Secrets(3)
    title = secrets.plant("qzxvqzxv")
    lines = "\n".join(secrets.statement() for _ in range(8))
    (work.folder / "job.py").write_text(
        f"{GO}open('/proc/self/comm', 'w').write('job -k {title}')\nopen('up', 'w').close()\n"
        f"while True: exec(compile(open('lines.py').read(), 'lines.py', 'exec'))\n"
    )
    (work.folder / "lines.py").write_text(lines)
    command = [JOB_PYTHON, "job.py", *secrets.arguments(30)]
    job = work.start_alone(command, RANK=secrets.number(), CUDA_VISIBLE_DEVICES=secrets.new())
    work.wait_for("up")
    outputs = printed(work, "attach", "--out", "run", "--seconds", "1", job.pid)
    outputs += printed(work, "top", job.pid)
    assert "job -k *** job.py" in outputs
    assert not secrets.found_in(outputs + everything_about(work))


def test_trials_that_fail_repeat_no_secret(work):
    secrets = Secrets(4)
    work.script(f"raise ValueError({secrets.message()!r})", "raises.py")
    work.script(f"import sys; sys.exit({'cannot go: ' + secrets.message()!r})", "exits.py")
    outputs = ""
    for script in ("raises.py", "exits.py"):
        command = [JOB_PYTHON, script, *secrets.arguments(10)]
        outputs += printed(work, "tune", "--", *command)
        outputs += printed(work, "compare", "--run", shlex.join(command), shlex.join(command))
    assert (outputs.count("ValueError: "), outputs.count("cannot go: ")) == (2, 2)
    assert not secrets.found_in(outputs)


def test_mistakes_and_checks_repeat_no_secret(work):
    secrets = Secrets(5)
    url = f"https://bob:{secrets.new()}@example.invalid/\x1b[2J"
    names = ["NCCL_TIMEOUT", "CUDA_VISIBLE_DEVICE", "NCCL_SOCKET_IFNAME"]
    (work.folder / "list.csv").write_text(f"audio,label\n{url}.wav,1\n")
    outputs = [
        printed(work, "check", env={"PATH": "", **dict.fromkeys(names, url)}),
        printed(work, "check", url),
        printed(work, "report", url),
        printed(work, "data", "inspect", url),
        printed(work, "data", "inspect", "list.csv"),
        printed(work, "data", "pack", "list.csv", "out.pack"),
        printed(work, "run", "--", f"HF_TOKEN={secrets.new()}", "python", "job.py"),
        printed(work, "run", "--", shlex.join(["python", "job.py", *secrets.arguments(8)])),
        printed(work, "run", f"--wandb-key={secrets.new()}\x1b[2J", "python", "job.py"),
        printed(work, "compare", "a", "b", "--key", secrets.new()),
        printed(work, "run", "--stop-after", url, "true"),
    ]
    assert all("***" in output for output in outputs[:1] + outputs[6:]), outputs
    assert not secrets.found_in("".join(outputs))


def test_traces_and_dumps_give_no_secret_from_their_names(work):
    secrets = Secrets(6)

    def url():
        return f"https://bob:{secrets.plant(secrets.text('qzxv', 8, 8))}@example.invalid/a.py"

    def event(category, name, start, length):
        return {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1} | {
            "ts": start,
            "dur": length,
        }

    label, frame, operator = secrets.message(2), f"{url()}(3): go", f"lab::get {url()}"
    events = []
    for step in range(12):
        start = step * 1000
        events += [
            event("user_annotation", f"ProfilerStep#{step}", start, 1000),
            event("python_function", frame, start + 1, 990),
            event("user_annotation", label, start + 5, 900),
            event("cpu_op", operator, start + 10, 800),
        ]
    (work.folder / "trace.json").write_text(json.dumps({"traceEvents": events}))
    assert work.report_on("trace.json")["steps"]
    (work.folder / "dumps").mkdir()
    for rank, operation in enumerate(["nccl:all_reduce", "nccl:broadcast"]):
        entry = {
            "process_group": ["0", secrets.new()],
            "collective_seq_id": 1,
            "profiling_name": operation,
            "state": "scheduled",
            "frames": [{"filename": url(), "line": 3, "name": "go"}],
        }
        dump = {"version": "2.4", "pg_config": {"0": {"ranks": "[0, 1]"}}, "entries": [entry]}
        (work.folder / "dumps" / f"flight_{rank}.json").write_text(json.dumps(dump))
    assert causes(work.report_on("dumps")) == ["collective-mismatch"]
    assert not secrets.found_in(reports_on(work, "trace.json") + reports_on(work, "dumps"))

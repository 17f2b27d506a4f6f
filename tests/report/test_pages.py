import json
import shutil

import pytest
from support.traces import KinetoTrace, ranks_with_a_straggler, slow_loading

HOSTILE = '</script><img src="x" onerror="document.title=1"><!--'
SLOW_JOB = """
class Slow(Dataset):
    __len__ = lambda self: 240
    def __getitem__(self, index):
        return torch.ones(8) * sum(range(100_000)) * 0
model, optimizer = small()
for x in DataLoader(Slow(), batch_size=4, num_workers=1):
    learn(model, optimizer, x)
"""


def hostile_trace(work):
    def step(trace):
        slow_loading(trace)
        trace.launch(HOSTILE, 10)

    return KinetoTrace().repeat(5, step).save(work.folder / "trace.json")


def test_the_jobs_text_cannot_end_an_element(work):
    assert work.stoker("report", "--html", "page.html", hostile_trace(work)).returncode == 0
    page = (work.folder / "page.html").read_text()
    assert "<img" not in page
    assert "u003cimg" in page


@pytest.mark.parametrize("option", ["--html", "--timeline"])
def test_an_output_replaces_only_what_stoker_wrote(work, option):
    trace = hostile_trace(work)
    before = trace.read_bytes()
    assert "will not overwrite" in work.stoker("report", option, trace, trace).stderr
    assert trace.read_bytes() == before
    assert [work.stoker("report", option, "out", trace).returncode for _ in range(2)] == [0, 0]


def test_a_run_gives_a_page_a_timeline_and_folded_stacks(work):
    report = work.diagnose(SLOW_JOB)
    assert (work.folder / "run" / "report.html").read_text().startswith("<!doctype html>")

    events = json.loads(work.stoker("report", "--timeline", "-", "run").stdout)["traceEvents"]
    steps = [event["dur"] for event in events if event["name"].startswith("step ")]
    assert sum(steps) / len(steps) == pytest.approx(report["steps"]["mean_ms"] * 1000, rel=0.001)
    assert {"fetch", "data_wait", "backward"} <= {event["name"] for event in events}

    lines = work.stoker("report", "--folded", "-", "run").stdout.splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines]
    trainer = sum(int(count) for stack, count in stacks if stack.startswith("Trainer;"))
    assert trainer == pytest.approx(report["steps"]["mean_ms"] * 1000, rel=0.02)
    assert any(stack.startswith("Workers;") and "__getitem__" in stack for stack, _ in stacks)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def slow_run(work):
    work.diagnose(SLOW_JOB)
    return "run", ["sum(range(100_000))", "Flame graphs", "The steady state"]


def dead_job(work):
    (work.folder / "job.log").write_text("RuntimeError: DataLoader timed out after 5 seconds\n")
    return "job.log", ["worker-deadlock"]


EVIDENCE = {
    "run": slow_run,
    "trace": lambda work: (hostile_trace(work), [HOSTILE, "Kernels"]),
    "ranks": lambda work: (ranks_with_a_straggler(work.folder), ["straggler", "Came last"]),
    "log": dead_job,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", EVIDENCE)
def test_the_page_draws_in_a_browser_without_errors_or_requests(work, browser, kind):
    path, texts = EVIDENCE[kind](work)
    work.stoker("report", "--html", "page.html", path)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page, seen = browser.new_page(color_scheme=scheme), []
        for event in ("console", "pageerror", "request"):
            page.on(event, seen.append)
        page.goto((work.folder / "page.html").as_uri())
        for frame in page.locator(".flame > .own").all()[:1]:
            frame.click()
        assert [getattr(each, "url", each) for each in seen] == [page.url]
        assert all(text in page.text_content("main") for text in texts)
        assert not any(word in page.inner_text("main") for word in ("undefined", "NaN", "null"))
        assert page.locator("img").count() == 0
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2

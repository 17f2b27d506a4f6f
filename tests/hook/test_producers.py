"""Loops that are fed by threads and processes of the user's own, or held up by other work."""

import pytest

MAKERS = """
    import multiprocessing
    from concurrent.futures import ThreadPoolExecutor
    import numpy
    def compute(_):
        numpy.sort(numpy.random.rand(2_000_000))
        return numpy.ones((4, 8), "f4")
    def download(_):
        time.sleep(0.05)
        return numpy.ones((4, 8), "f4")
    def write(_):
        torch.save(torch.ones(5_000_000), "weights.pt")
        return numpy.ones((4, 8), "f4")
    saver = ThreadPoolExecutor(1)
    model, optimizer = small()
    # A helper that starts before a slow first step could finish during it.
    learn(model, optimizer, torch.ones(4, 8))
"""


@pytest.mark.parametrize(
    ("results", "cause", "line"),
    [
        ("(pool := multiprocessing.Pool(1)).imap(compute", "slow-item", "numpy.sort"),
        ("ThreadPoolExecutor(1).map(compute", "slow-item", "numpy.sort"),
        ("ThreadPoolExecutor(1).map(download", "too-few-workers", "sleep(0.05)"),
        (
            "map(lambda n: saver.submit(write, n).result()",
            "checkpoint-stall",
            "map(",
        ),
    ],
)
def test_a_wait_for_a_helper_is_blamed_on_what_the_helper_does(work, results, cause, line):
    report = work.diagnose(
        f"""{MAKERS}
    for x in {results}, range(40)):
        learn(model, optimizer, torch.from_numpy(x))
    """
    )
    finding = report["findings"][0]
    assert (finding["cause"], finding["where"]["line"]) == (cause, work.line_of(line))
    bucket = "checkpoint" if cause == "checkpoint-stall" else "data_wait"
    assert report["ledger_ms"][bucket] == pytest.approx(finding["cost_ms"], rel=0.01)


def test_a_wait_in_a_native_queue_is_not_the_models_time(work):
    report = work.diagnose(
        f"""{MAKERS}
    import queue
    batches = queue.SimpleQueue()
    ThreadPoolExecutor(1).map(lambda n: batches.put(compute(n)), range(60))
    for _ in range(60):
        x = batches.get()
        learn(model, optimizer, torch.from_numpy(x))
    """
    )
    finding = report["findings"][0]
    assert (finding["cause"], finding["where"]["line"]) == ("slow-item", work.line_of("numpy.sort"))


# The scheduler may put the two threads on one core, where steps are twenty times shorter and the
# loop waits for the core as much as for the GIL.
@pytest.mark.alone
@pytest.mark.parametrize("cores", [1, 2])
def test_a_thread_that_keeps_the_gil_is_named(work, cores):
    report = work.diagnose(
        f"""
        import threading
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cores}])
        def watch():
            while not done: sum(range(1000))
        done = False
        model, optimizer = small()
        threading.Thread(target=watch).start()
        for step in range(10**6):
            learn(model, optimizer, torch.ones(4, 8))
            if step == 20: end = time.monotonic() + 2
            if step > 20 and time.monotonic() > end: break
        done = True
        """
    )
    finding = report["findings"][0]
    assert finding["cause"] == "python-in-step"
    assert finding["where"]["line"] == work.line_of("while not done")


@pytest.mark.slow
def test_evaluation_that_outweighs_training_is_found_and_cheap_items_get_no_workers(work):
    report = work.diagnose(
        """
        model, optimizer = small()
        held_out = DataLoader(torch.ones(2048, 8), 256)
        for x in DataLoader(torch.ones(400, 8), 4):
            learn(model, optimizer, x)
            with torch.no_grad():
                for batch in held_out:
                    model(batch)
        """
    )
    findings = {each["cause"]: each for each in report["findings"]}
    assert "too-few-workers" not in findings
    assert findings["frequent-evaluation"]["severity"] == "problem"
    assert findings["frequent-evaluation"]["where"]["line"] == work.line_of("in held_out")


@pytest.mark.parametrize(
    ("ending", "is_hung"),
    [
        ("queue.Queue().get(timeout=5)", True),
        ("subprocess.run([sys.executable, '-c', 'while True: pass'], timeout=5)", False),
    ],
)
@pytest.mark.slow
def test_a_lone_loop_is_hung_only_if_nothing_in_the_job_works(work, ending, is_hung):
    job = work.torch_script(
        f"""
        import queue, subprocess
        model, optimizer = small()
        for _ in range(20):
            learn(model, optimizer, torch.ones(4, 8))
        {ending}
        """
    )
    said = work.call(work.watched(job, "--hang-after", "3")).stderr
    assert ("stoker: HUNG" in said) == is_hung
    assert (f"job.py:{work.line_of(ending)}, in threading.py" in said) == is_hung

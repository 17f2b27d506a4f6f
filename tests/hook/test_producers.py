"""Loops that are fed by threads and processes of the user's own, or held up by evaluation."""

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
    model, optimizer = small()
"""


@pytest.mark.parametrize(
    ("results", "cause", "line"),
    [
        ("(pool := multiprocessing.Pool(1)).imap(compute", "slow-item", "numpy.sort"),
        ("ThreadPoolExecutor(1).map(compute", "slow-item", "numpy.sort"),
        ("ThreadPoolExecutor(1).map(download", "too-few-workers", "sleep(0.05)"),
        ("ThreadPoolExecutor(1).map(write", "checkpoint-stall", "for x in"),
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


def test_evaluation_that_outweighs_training_is_noted_and_cheap_items_get_no_workers(work):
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
    assert findings["frequent-evaluation"]["severity"] == "note"
    assert findings["frequent-evaluation"]["where"]["line"] == work.line_of("in held_out")

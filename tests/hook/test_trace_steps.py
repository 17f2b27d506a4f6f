import pytest

LOOP = """
model, optimizer = small()
for step, x in enumerate(DataLoader(torch.randn(120 * 64, 8), batch_size=64)):
    print(learn(model, optimizer, x).item().hex())
"""


def test_the_window_is_merged_and_changes_neither_results_nor_step_time(work):
    job = work.torch_script(LOOP)
    alone, watched = work.call(job), work.run(job, "--trace-steps", "4")
    assert (watched.returncode, watched.stdout) == (0, alone.stdout)
    report = work.report()
    assert report["trace"]["steps"] == pytest.approx(4, abs=1)
    assert "aten::linear" in [each["name"] for each in report["trace"]["operators"]]
    assert report["steps"]["count"] == 120
    assert report["steps"]["warmup_count"] >= 16
    assert "debug-mode" not in str(report["findings"])
    assert work.report_from_recording()["trace"]["operators"] == report["trace"]["operators"]


def test_it_gives_way_to_a_profiler_that_the_user_starts_meanwhile(work):
    own = """
    if step == 13:
        with torch.profiler.profile() as own:
            learn(model, optimizer, x)
        assert any(event.name == "aten::linear" for event in own.events())
"""
    report = work.diagnose(LOOP + own, "--trace-steps", "8")
    assert report["trace"] is None
    assert "no trace was taken: the job uses the profiler itself" in report["warnings"]


def test_a_job_that_ends_within_the_window_ends_well(work):
    report = work.diagnose(LOOP + "    if step == 13: break", "--trace-steps", "50")
    assert "no trace was taken: the job had too few steps" in report["warnings"]

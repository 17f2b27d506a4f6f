"""What Stoker concludes from stored evidence. `make golden-accept` takes new output as right."""

import functools
import json
import lzma
import re
import statistics

import pytest
from golden.replay import judge, replay
from golden.store import GOLDEN, case_names, read_truth, unpack
from support.jobs import STOKER
from support.schema import checked_report
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

replayed = functools.cache(lambda name: replay(name, STOKER))


@pytest.mark.parametrize("name", case_names())
def test_the_report_is_as_expected_and_true(name):
    case = replayed(name)
    assert case.differences() == ""
    report = checked_report(case.outputs["expected.json"])
    cause, lines = judge(report, read_truth(name))
    assert cause
    assert all(lines)
    if report["steps"]:
        step_ms = report["steps"]["mean_ms"]
        assert sum(report["ledger_ms"].values()) == pytest.approx(step_ms, abs=0.01)
        assert sum(each["cost_ms"] or 0 for each in report["findings"]) <= 1.001 * step_ms


def test_the_trainers_fix_has_its_setting_and_forecast():
    fix = replayed("trainer_too_few_workers").report["findings"][0]["fixes"][0]
    assert f"dataloader_num_workers={fix['set']['loader.num_workers']}" in fix["summary"]
    assert fix["speedup"]["kind"] == "forecast"


def test_a_neighbour_that_nvml_does_not_list_is_named_and_not_priced():
    report = replayed("device_shared_unlisted").report
    first = report["findings"][0]
    assert (report["verdict"], first["cause"], first["cost_ms"]) == ("unknown", "gpu-shared", None)


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        (
            "case_vision_timm",
            {"decode": 0.36, "RandomResizedCropAndInterpolation": 0.28, "RandAugment": 0.19},
        ),
        ("case_det_albu", {"GaussNoise": 0.35}),
    ],
)
def test_loading_is_divided_by_stage(name, stages):
    found = {each["name"]: each["share"] for each in replayed(name).report["loaders"][0]["stages"]}
    assert {stage: found[stage] for stage in stages} == pytest.approx(stages, abs=0.07)
    assert sum(found.values()) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "line"),
    [("case_nanogpt", 63), ("evaluation_inline", 12), ("evaluation_healthy_teacher", None)],
)
def test_evaluation_is_seen_without_a_loader(name, line):
    report = replayed(name).report
    lines = [
        each["where"]["line"]
        for each in report["findings"]
        if each["cause"] == "frequent-evaluation"
    ]
    assert lines == ([line] if line else [])
    assert (report["ledger_ms"].get("evaluation", 0) > report["steps"]["mean_ms"] / 2) == bool(line)


def test_a_slow_start_has_seconds_and_comes_before_the_small_costs_of_a_step():
    report = replayed("case_length_scan").report
    first = report["findings"][0]
    assert (first["cause"], first["cost_ms"]) == ("slow-start", None)
    assert first["cost_s"] == pytest.approx(
        report["run_s"]["imports"] + report["run_s"]["startup"], rel=0.1
    )


def test_the_series_open_in_tensorboard(work):
    unpack("case_cycled_loader", work.folder)
    assert work.stoker("report", "--tensorboard", "events", "run.stoker").returncode == 0
    events = EventAccumulator(str(work.folder / "events")).Reload()
    steps = [each.value for each in events.Scalars("stoker/step_ms")]
    assert statistics.median(steps) == pytest.approx(
        replayed("case_cycled_loader").report["steps"]["mean_ms"], rel=0.2
    )
    memory = events.Scalars("stoker/memory_mb/trainer")
    assert memory[-1].value > memory[0].value + 200
    assert any(tag.startswith("stoker/ledger_ms/") for tag in events.Tags()["scalars"])


def test_the_cases_are_small_and_name_no_machine():
    files = [path for path in GOLDEN.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 70e3 * len(case_names())
    for path in files:
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        assert not re.search(rb"/(home|root|Users|var/tmp|work)/", content), path


def test_the_schema_rejects_a_field_that_it_does_not_list():
    report = replayed("healthy_convnet").report
    report["steps"]["surprise"] = 1
    with pytest.raises(Exception, match="surprise"):
        checked_report(json.dumps(report))

"""What Stoker concludes from stored evidence. `make golden-accept` takes new output as right."""

import functools
import json
import lzma
import re

import pytest
from golden.replay import judge, replay
from golden.store import GOLDEN, case_names, read_truth
from support.jobs import STOKER
from support.schema import checked_report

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

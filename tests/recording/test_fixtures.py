"""A recording in each released format, which every later version must open whole."""

from pathlib import Path

import pytest

FIXTURES = Path(__file__).with_name("fixtures")


def test_format_1_opens_with_its_steps_lines_and_gpu(work):
    report = work.report_on(FIXTURES / "format1.stoker")
    first = report["findings"][0]
    assert (first["cause"], first["where"]["line"]) == ("slow-item", 16)
    assert first["where"]["text"]
    assert report["steps"]["mean_ms"] == pytest.approx(52.5, abs=0.1)
    assert first["fixes"][1]["set"]["loader.num_workers"] <= report["host"]["cores"]
    assert report["gpus"][0]["name"] == "Simulated GPU"

"""Real traces and dumps, against answers that Stoker had no part in."""

import pytest
from support.corpus import CORPUS, EXPECTED, needs_corpus
from support.jobs import causes

pytestmark = needs_corpus
INPUT_CAUSES = {"slow-item", "too-few-workers"}


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("kineto/")])
def test_device_times_match_the_exact_recount(work, name):
    recount = EXPECTED[name]["own_recount"]
    devices = work.report_on(CORPUS / name)["devices"]
    assert len(devices) == (recount["gpu_events"] > 0)
    for device in devices:
        for field in ("span_us", "busy_us", "compute_us", "comm_us"):
            assert device[field] == pytest.approx(recount[field], rel=0.001)


def test_the_jax_trace_matches_its_published_figures(work):
    name = "tensorflow/jax_mi300_conv.xplane.pb"
    published = EXPECTED[name]["tracelens_published"]["ms"]
    devices = {f"GPU:{each['device']}": each for each in work.report_on(CORPUS / name)["devices"]}
    assert devices.keys() == published.keys()
    for gpu, ms in published.items():
        fields = {"span_us": "total_time", "busy_us": "busy_time", "compute_us": "computation_time"}
        for ours, theirs in fields.items():
            assert devices[gpu][ours] == pytest.approx(ms[theirs] * 1000, rel=0.001)


def test_resnet_without_workers_waits_for_data(work):
    report = work.report_on(CORPUS / "kineto/resnet50_workers0.pt.trace.json.gz")
    assert 175 <= report["steps"]["mean_ms"] <= 178
    assert report["ledger_ms"]["data_wait"] == pytest.approx(69, abs=1)
    assert report["exposed_ms"]["data_wait"] == pytest.approx(59, abs=1)
    assert causes(report)[0] == "too-few-workers"


def test_resnet_has_its_published_flops_and_runs_in_float32_on_a_v100(work):
    report = work.report_on(CORPUS / "kineto/resnet50_workers4.pt.trace.json.gz")
    # torchvision gives 4.09 billion multiplications for a picture's forward pass; there are 32.
    assert report["model"]["flops_per_step"] == pytest.approx(32 * 3 * 2 * 4.09e9, rel=0.03)
    assert causes(report) == ["full-precision"]
    assert "torch.float16" in report["findings"][0]["fixes"][0]["summary"]


def test_a_gpu_that_the_table_lacks_gets_no_peak(work):
    report = work.report_on(CORPUS / "kineto/mi250_minitoy.json.gz")
    assert report["operators"]
    assert (report["model"]["peak"], report["model"]["peak_share"]) == (None, None)


def test_resnet_with_four_workers_has_no_input_finding(work):
    report = work.report_on(CORPUS / "kineto/resnet50_workers4.pt.trace.json.gz")
    assert not INPUT_CAUSES & {finding["cause"] for finding in report["findings"]}


def test_views_that_are_slow_under_the_profiler_are_not_cpu_operators(work):
    report = work.report_on(CORPUS / "kineto/a100_ddp_rank0of2.json.gz")
    assert "op-on-cpu" not in causes(report)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("flight-recorder/")])
def test_dumps_give_the_published_missing_ranks(work, name):
    report = work.report_on(CORPUS / name)
    assert report["verdict"] == "hung"
    assert report["findings"][0]["ranks"] == EXPECTED[name]["nvidia_published_missing_ranks"]

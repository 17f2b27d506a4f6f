import gzip
import json

import pytest
import zstandard
from support.jobs import causes, problems
from support.traces import KinetoTrace, ranks_with_a_straggler, slow_loading


def report_on(work, body, steps=6, **options):
    return work.report_on(KinetoTrace(**options).repeat(steps, body).save(work.folder / "t.json"))


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("marked", [False, True])
def test_only_the_exposed_part_of_a_wait_is_charged(work, old, marked):
    trace = KinetoTrace(old=old).repeat(40, slow_loading, marked)
    report = work.report_on(trace.save(work.folder / "trace.gz"))
    assert report["ledger_ms"]["data_wait"] == pytest.approx(50, rel=0.01)
    assert sum(report["ledger_ms"].values()) == pytest.approx(report["steps"]["mean_ms"], abs=0.01)
    assert causes(report) == ["too-few-workers"]
    assert problems(report)[0]["cost_ms"] == pytest.approx(30, rel=0.02)
    assert report["devices"][0]["compute_us"] == 40 * 20_000
    assert report["trace"]["idle"][0]["name"] == "data_wait"


def test_a_trace_reads_alike_under_zstd(work):
    plain = KinetoTrace().repeat(6, slow_loading).save(work.folder / "t.json")
    data = plain.read_bytes()
    halves = data[: len(data) // 2], data[len(data) // 2 :]
    (work.folder / "t.json.zst").write_bytes(b"".join(map(zstandard.compress, halves)))
    packed, expected = work.report_on("t.json.zst"), work.report_on(plain)
    assert [packed[key] for key in ("steps", "findings")] == [
        expected["steps"],
        expected["findings"],
    ]


def test_a_perfetto_trace_is_named(work):
    packet = b"\x40\x05\x50\x01\x5a\x02\x48\x01"  # A time, a sequence and a track event.
    (work.folder / "t.pftrace").write_bytes((b"\x0a\x08" + packet) * 50)
    done = work.stoker("report", "t.pftrace")
    assert (done.returncode, "Perfetto" in done.stderr) == (2, True)


def test_a_wait_hidden_behind_the_device_is_healthy(work):
    def step(trace):
        trace.launch("gemm", 60_000)
        trace.load(50_000)
        trace.synchronise()

    assert report_on(work, step)["verdict"] == "healthy"


def test_many_tiny_kernels_are_launch_bound(work):
    report = report_on(work, lambda trace: [trace.launch("add", 3, host=30) for _ in range(300)])
    assert causes(report) == ["launch-bound"]
    assert report["trace"]["launches"]["count"] == 1800


def test_a_synchronisation_costs_the_lead_that_the_host_loses(work):
    def step(trace):
        for _ in range(200):
            trace.launch("add", 3, host=30)
        trace.launch("gemm", 20_000)
        trace.synchronise()

    report = report_on(work, step)
    assert causes(report) == ["device-sync"]
    assert problems(report)[0]["cost_ms"] == pytest.approx(5.4, rel=0.05)


def test_an_operator_on_the_cpu_is_named_and_a_view_is_not(work):
    def step(trace):
        trace.launch("gemm", 10_000)
        trace.synchronise()
        trace.host("aten::linalg_svd", 8_000)
        trace.host("aten::unflatten_dense_tensors", 200)

    report = report_on(work, step)
    assert causes(report) == ["op-on-cpu"]
    assert [each["name"] for each in report["trace"]["cpu_operators"]] == ["aten::linalg_svd"]


def test_compute_held_up_by_a_copy_is_a_slow_transfer(work):
    def step(trace):
        copy = "Memcpy HtoD (Pageable -> Device)"
        trace.launch(copy, 10_000, "aten::to", category="gpu_memcpy", bytes=50_000_000)
        trace.launch("gemm", 20_000)
        trace.synchronise()

    (finding,) = problems(report_on(work, step))
    assert finding["cause"] == "slow-transfer"
    assert finding["cost_ms"] == pytest.approx(10, rel=0.01)
    assert "5 GB/s" in finding["evidence"][0]


def test_the_late_rank_is_blamed_with_its_own_cause(work):
    report = work.report_on(ranks_with_a_straggler(work.folder))
    (finding,) = problems(report)
    assert (finding["cause"], finding["ranks"]) == ("straggler", [5])
    assert finding["cost_ms"] == pytest.approx(30, rel=0.03)
    assert "too-few-workers" in " ".join(finding["evidence"])
    assert [device["rank"] for device in report["devices"]] == list(range(8))


def test_collectives_that_are_long_everywhere_are_no_stragglers_fault(work):
    def step(trace):
        trace.launch("gemm", 20_000)
        trace.launch("ncclKernel_AllReduce", 15_000, "c10d::allreduce_")
        trace.synchronise()

    for rank in range(2):
        KinetoTrace(rank, 2).repeat(5, step).save(work.folder / f"{rank}.json")
    assert causes(work.report_on(".")) == ["communication-bound"]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_file_cut_short_gives_what_it_holds_and_no_verdict(work, compress):
    data = compress(KinetoTrace().repeat(400, slow_loading).text().encode())
    (work.folder / "cut").write_bytes(data[: len(data) // 2])
    report = work.report_on("cut")
    assert 100 * 20_000 < report["devices"][0]["compute_us"] < 300 * 20_000
    assert report["verdict"] == "unknown"
    assert "cut short" in report["warnings"][0]


def test_tensorflow_1_kernels_are_counted_once(work):
    rows = ["/device:GPU:0/stream:all Compute", "/device:GPU:0/stream:13 Compute"]
    events = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
        for pid, name in enumerate(rows)
    ]
    kernel = {"ph": "X", "cat": "Op", "name": "MatMul", "tid": 0, "ts": 10, "dur": 500}
    events += [{**kernel, "pid": pid, "args": {"name": "dense"}} for pid in (0, 1)]
    (work.folder / "timeline").write_text(json.dumps({"traceEvents": events}))
    assert work.report_on("timeline")["trace"]["kernels"][0]["total_us"] == 500


def test_tensorflow_2_json_leaves_out_derived_lines(work):
    events = [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "/device:GPU:0"}}]
    for thread, name in enumerate(["Stream #13(Compute)", "TensorFlow Ops"]):
        row = {"pid": 1, "tid": thread}
        events.append({"ph": "M", "name": "thread_name", **row, "args": {"name": name}})
        events.append({"ph": "X", "name": "gemm", **row, "ts": 1.5 + 900 * thread, "dur": 250.25})
    (work.folder / "trace").write_text(json.dumps({"traceEvents": [*events, {}]}))
    assert work.report_on("trace")["devices"][0]["busy_us"] == 250.25


def test_xplane_times_are_picoseconds(work):
    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        return varint(number << 3 | 2) + varint(len(value)) + value

    events = [field(1, 7) + field(2, start * 10**6) + field(3, 2 * 10**6) for start in (0, 8)]
    line = field(2, b"Stream #1") + field(3, 10**9) + b"".join(field(4, each) for each in events)
    names = field(4, field(1, 7) + field(2, field(2, b"fusion")))
    (work.folder / "x").write_bytes(field(1, field(2, b"/device:GPU:3") + field(3, line) + names))
    (device,) = work.report_on("x")["devices"]
    assert (device["device"], device["span_us"], device["busy_us"]) == (3, 10, 4)


REFUSED = {
    "empty": (b"", "is empty"),
    "binary": (bytes(range(256)) * 50, "not a Stoker recording"),
    "prose": (b"Dear diary,\nnothing happened.\n", "not a training job's log"),
    "other JSON": (b'{"name": "x", "values": [1, 2]}', "no events"),
    "deep": (b'{"traceEvents": ' + b"[" * 1_000_000, "nested"),
    "bomb": (gzip.compress(b'{"traceEvents": [' + b" " * 100_000_000), "decompression bomb"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_file_of_no_use_is_refused_by_name(work, kind):
    data, message = REFUSED[kind]
    (work.folder / "thing").write_bytes(data)
    done = work.stoker("report", "thing")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("stoker: thing: ")
    assert message in done.stderr

import json
import os
import pickle

import pytest


def entry(sequence, state="completed", operation="all_reduce", group="0"):
    return {
        "process_group": (group, "default_pg" if group == "0" else "other"),
        "collective_seq_id": sequence,
        "profiling_name": f"nccl:{operation}",
        "state": state,
        "input_sizes": [[1024]],
        "input_dtypes": ["Float"],
        "frames": [{"filename": "/job/train.py", "line": 31, "name": "main"}],
    }


def report_on(work, ranks, encode=pickle.dumps):
    groups = {"0": {"desc": "default_pg", "ranks": str(list(range(len(ranks))))}}
    for rank, entries in enumerate(ranks):
        if entries is not None:
            dump = {"version": "2.4", "pg_config": groups, "entries": entries}
            (work.folder / f"trace_{rank}").write_bytes(encode(dump))
    return work.report_on(".")


WAITING = [entry(1), entry(2, "scheduled")]
ENCODINGS = [pickle.dumps, lambda d: pickle.dumps(d, protocol=2), lambda d: json.dumps(d).encode()]


@pytest.mark.parametrize("encode", ENCODINGS)
@pytest.mark.parametrize("absent", [[entry(1)], [], None])
def test_the_rank_that_never_entered_is_blamed(work, encode, absent):
    report = report_on(work, [WAITING, WAITING, absent, WAITING], encode)
    finding = report["findings"][0]
    assert (report["verdict"], finding["cause"], finding["ranks"]) == ("hung", "rank-stalled", [2])
    assert finding["where"]["line"] == 31


def test_a_rank_in_another_operation_is_a_mismatch(work):
    odd = [entry(1), entry(2, "scheduled", "broadcast")]
    finding = report_on(work, [odd, WAITING, WAITING])["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("collective-mismatch", [0])


def test_one_dump_of_many_blames_no_one(work):
    assert report_on(work, [WAITING, *[None] * 7])["findings"][0]["ranks"] == []


def test_finished_collectives_are_no_hang(work):
    assert report_on(work, [[entry(1)], [entry(1)]])["verdict"] == "unknown"


def retired(sequence, backend):
    return entry(sequence, "scheduled") | {
        "retired": True,
        "profiling_name": f"{backend}:all_reduce",
    }


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_a_collective_that_timed_out_is_retired_and_not_completed(work, backend):
    first = entry(1) if backend == "nccl" else retired(1, backend)
    waiting = [first, retired(2, backend)]
    finding = report_on(work, [waiting, [first], waiting])["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("rank-stalled", [1])


def test_gloo_retires_what_it_has_finished(work):
    assert report_on(work, [[retired(1, "gloo")]] * 2)["findings"] == []


def test_nothing_in_a_pickle_is_run(work):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(work.folder / "ran"),)

    (work.folder / "dump_0").write_bytes(pickle.dumps({"entries": [Trap()]}))
    done = work.stoker("report", "dump_0")
    assert done.returncode == 2
    assert "nothing in it was run" in done.stderr
    assert not (work.folder / "ran").exists()


def test_a_pickle_that_unfolds_without_end_is_refused(work):
    value = []
    for _ in range(28):
        value = [value, value]
    (work.folder / "dump_0").write_bytes(pickle.dumps({"entries": value}))
    assert "too many values" in work.stoker("report", "dump_0").stderr

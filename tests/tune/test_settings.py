"""`stoker run --set`, and forecasts for real recordings."""

import json

import pytest
from golden.store import unpack

LOADERS = """
import gc
class Stream(IterableDataset):
    def __iter__(self):
        return iter(range(8))
class Sharded(IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return iter(range(worker.id, 8, worker.num_workers) if worker else range(8))
loaders = {
    "plain": DataLoader(range(8)),
    "addressed": DataLoader(range(8), 1, False, None, None, 3, timeout=9, persistent_workers=True),
    "stream": DataLoader(Stream()),
    "sharded": DataLoader(Sharded()),
}
items = [sorted(map(int, loader)) for loader in loaders.values()]
torch.set_num_threads(1)
torch.autograd.set_detect_anomaly(True)
model, optimizer = small()
collected = gc.get_stats()[2]["collections"]
for step in range(30):
    learn(model, optimizer, torch.ones(4, 8))
    gc.collect()
print(json.dumps({
    "loaders": {name: [it.num_workers, it.persistent_workers] for name, it in loaders.items()},
    "items": items,
    "threads": torch.get_num_threads(),
    "anomaly": torch.is_anomaly_enabled(),
    "gc": [gc.get_threshold()[0], gc.get_freeze_count() > 0],
    "collections": gc.get_stats()[2]["collections"] - collected,
}))
"""


def test_settings_are_applied_where_they_are_safe_and_refused_elsewhere(work):
    command = work.torch_script("import json" + LOADERS)
    address = "job.py:" + str(work.line_of("timeout=9"))
    (work.folder / "s.toml").write_text(
        f"""
        loader = {{num_workers = 7, persistent_workers = true, "{address}".num_workers = 0}}
        gc = {{freeze = true, threshold = 54321, collect_interval_s = 600}}
        """
    )
    more = "threads.torch=2,debug.anomaly_detection=false,loader.other.py:1.pin_memory=true"
    done = work.run(command, "--settings", "s.toml", "--set", "loader.num_workers=2", "--set", more)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "loaders": {
            "plain": [2, True],
            "addressed": [0, False],
            "stream": [0, False],
            "sharded": [2, True],
        },
        "items": [list(range(8))] * 4,
        "threads": 2,
        "anomaly": False,
        "gc": [54321, True],
        "collections": 1,
    }
    assert "stoker: refused loader.num_workers=2" in done.stderr
    settings = {each["key"]: each for each in work.report()["settings"]}
    assert "each worker would repeat the data" in settings["loader.num_workers"]["refusals"][0]
    assert settings["loader.num_workers"]["changes_results"]
    assert not settings["gc.freeze"]["changes_results"]
    assert not settings["loader.other.py:1.pin_memory"]["applied"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--set", "loader.workers=2"], "loader.workers is not a setting"),
        (["--set", "loader.num_workers=-1"], "whole number from 0"),
        (["--set", "gc.freeze"], "is not NAME=VALUE"),
        (["--settings", "missing.toml"], "missing.toml: No such file"),
    ],
)
def test_a_mistaken_setting_stops_the_job_from_starting(work, options, complaint):
    done = work.run(["touch", "started"], *options)
    assert done.returncode == 2
    assert complaint in done.stderr
    assert not (work.folder / "started").exists()


def test_a_recording_answers_questions_and_equals_itself(work):
    (work.folder / "run").mkdir()
    unpack("too_few_workers_one", work.folder / "run")
    report = work.report_on("run")
    assert report["findings"][0]["fixes"][0]["set"]["loader.num_workers"] > 1

    answer = work.report_on("--what-if", "loader.num_workers=2,cores=16,storage=.", "run")[
        "what_if"
    ]
    assert answer["speedup"]["kind"] == "forecast"
    assert answer["speedup"]["expected"] == pytest.approx(2, rel=0.15)
    assert "cores must be" in work.stoker("report", "--what-if", "cores=nan", "run").stderr

    same = work.stoker("compare", "--json", "--fail-if-slower", "0", "run", "run")
    assert (same.returncode, json.loads(same.stdout)["verdict"]) == (0, "noise")

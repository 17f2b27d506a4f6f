"""`stoker run --set`, and forecasts for real recordings."""

import json

import pytest

LOADERS = """
import gc, random, sqlite3
class Stream(IterableDataset):
    def __iter__(self):
        return iter(range(8))
class Seeded(Stream):
    def __iter__(self):
        random.seed(torch.utils.data.get_worker_info().id)
        return iter(range(8))
class Sharded(IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return iter(range(worker.id, 8, worker.num_workers))
class Plain(Dataset):
    def __init__(self, **held):
        vars(self).update(held)
    def __len__(self):
        return 8
    def __getitem__(self, index):
        return index
class Reading(Plain):
    def __getitem__(self, index):
        return self.file.seek(index)
class Drawing(Plain):
    def __getitem__(self, index):
        return self.rng.random()
class Epochs(Plain):
    def set_epoch(self, epoch):
        pass
loaders = {
    "plain": DataLoader(Plain(rng=random.Random())),
    "addressed": DataLoader(Plain(), 1, False, None, None, 3, timeout=9, persistent_workers=True),
    "stream": DataLoader(Stream()),
    "seeded": DataLoader(Seeded()),
    "sharded": DataLoader(Sharded()),
    "reading": DataLoader(torch.utils.data.Subset(Reading(file=open("job.py")), [0])),
    "drawing": DataLoader(Drawing(rng=random.Random())),
    "epochs": DataLoader(Epochs()),
}
torch.set_num_threads(1)
torch.autograd.set_detect_anomaly(True)
model, optimizer = small()
collected = gc.get_stats()[2]["collections"]
for step in range(30):
    learn(model, optimizer, torch.ones(4, 8))
    gc.collect()
print(json.dumps({
    "loaders": {name: [it.num_workers, it.persistent_workers] for name, it in loaders.items()},
    "items": [sorted(map(int, loaders[name])) for name in ("addressed", "stream", "sharded")],
    "threads": torch.get_num_threads(),
    "anomaly": torch.is_anomaly_enabled(),
    "gc": [gc.get_threshold()[0], gc.get_freeze_count() > 0],
    "collections": gc.get_stats()[2]["collections"] - collected,
}))
"""

WORKERS_SET_UP = """
import random
class Table(Dataset):
    value = 1
    def __len__(self):
        return 2
    def __getitem__(self, index):
        return self.value
def connect(worker):
    torch.utils.data.get_worker_info().dataset.value = 5
for set_up in (lambda worker: random.seed(worker), connect):
    loader = DataLoader(Table(), num_workers=1, worker_init_fn=set_up)
    print(loader.num_workers, [int(each) for each in loader])
"""

WORKERS_ASKED_FOR = """
class Demanding(IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return iter(range(worker.id, 4, worker.num_workers))
class Lenient(IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return iter(range(worker.id, 4, worker.num_workers) if worker else range(4))
for items in (Demanding(), Lenient()):
    loader = DataLoader(items, num_workers=2)
    print(loader.num_workers, sorted(map(int, loader)))
"""

SLOW_ITEMS = """
class Remote(Dataset):
    def __len__(self):
        return 60
    def __getitem__(self, index):
        time.sleep(0.03)
        return torch.ones(8)
weight = torch.ones(8, requires_grad=True)
for x in DataLoader(Remote(), num_workers=1):
    (weight * x).sum().backward()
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
            "seeded": [0, False],
            "sharded": [2, True],
            "reading": [0, False],
            "drawing": [0, False],
            "epochs": [2, False],
        },
        "items": [list(range(8))] * 3,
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


def test_workers_are_taken_away_only_if_loading_needs_nothing_from_their_set_up(work):
    command = work.torch_script(WORKERS_SET_UP)
    done = work.run(command, "--set", "loader.num_workers=0")
    assert done.stdout.splitlines() == ["0 [1, 1]", "1 [5, 5]"]
    assert "sets its workers up in a worker_init_fn" in done.stderr


def test_workers_are_not_taken_from_a_data_set_that_counts_on_having_one(work):
    done = work.run(work.torch_script(WORKERS_ASKED_FOR), "--set", "loader.num_workers=0")
    assert done.stdout.splitlines() == ["2 [0, 1, 2, 3]", "0 [0, 1, 2, 3]"]
    assert "relies on get_worker_info()" in done.stderr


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
    report = work.diagnose(SLOW_ITEMS)
    assert report["findings"][0]["fixes"][0]["set"]["loader.num_workers"] > 1

    answer = work.report_on("--what-if", "loader.num_workers=2,cores=16,storage=.", "run")[
        "what_if"
    ]
    assert answer["speedup"]["kind"] == "forecast"
    assert answer["speedup"]["expected"] == pytest.approx(2, rel=0.15)
    assert "cores must be" in work.stoker("report", "--what-if", "cores=nan", "run").stderr

    same = work.stoker("compare", "--json", "--fail-if-slower", "0", "run", "run")
    assert (same.returncode, json.loads(same.stdout)["verdict"]) == (0, "noise")

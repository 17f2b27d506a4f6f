"""Where a Loader is used as a DataLoader would be, it does the same or raises."""

import itertools
import json
import subprocess
import sys

import pytest
import stoker
import torch
from support.data_files import column
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

SAMPLES = list(range(23))


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    path = tmp_path_factory.mktemp("traps") / "ids.pack"
    stoker.pack([{"id": n} for n in SAMPLES], path)
    return path


def shuffled(pack, **options):
    return stoker.Loader(pack, 2, shuffle=True, **options)


def place_of(loader):
    state = loader.state_dict()
    return state["epoch"], state["batch"]


class Wrapped(IterableDataset):
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())


def through_workers(make, workers):
    return column(DataLoader(Wrapped(make), batch_size=None, num_workers=workers))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_loader_that_workers_would_repeat_raises(pack, workers):
    outside = shuffled(pack)
    for make in (lambda: outside, lambda: shuffled(pack)):
        with pytest.raises(RuntimeError, match="inside a DataLoader's worker"):
            through_workers(make, workers)
    assert sorted(through_workers(lambda: outside, 0)) == SAMPLES


def test_workers_can_divide_a_loader_between_them(pack):
    def share():
        worker = get_worker_info()
        return shuffled(pack, seed=1, rank=worker.id, world_size=worker.num_workers, even="none")

    assert sorted(through_workers(share, 2)) == SAMPLES


def test_torchs_seed_governs_the_order_unless_the_loader_has_its_own(pack):
    def order(torch_seed, **options):
        loader = shuffled(pack, **options)
        torch.manual_seed(torch_seed)
        return column(loader)

    assert order(1) == order(1) != order(2)
    assert order(1, seed=5) == order(2, seed=5)


def test_torchs_seed_governs_random_transforms(tmp_path):
    stoker.pack([{"row": torch.arange(1000)}], tmp_path / "p")

    def crop(seed):
        torch.manual_seed(seed)
        return column(
            stoker.Loader(tmp_path / "p", transforms={"row": stoker.RandomCrop(2)}), "row"
        )

    assert crop(1) == crop(1) != crop(2)


def test_a_saved_place_resumes_under_another_torch_seed(pack):
    loader = shuffled(pack)
    batches = iter(loader)
    column(itertools.islice(batches, 3))
    resumed = shuffled(pack)
    torch.seed()
    resumed.load_state_dict(loader.state_dict())
    assert column(resumed) == column(batches)


def test_a_peek_before_the_epoch_changes_nothing(pack):
    plain, peeked = shuffled(pack, seed=3), shuffled(pack, seed=3)
    for _ in range(2):
        next(iter(peeked))
        assert place_of(peeked) == place_of(plain)
        assert column(peeked) == column(plain)


def test_a_peek_within_the_epoch_leaves_the_saved_place(pack):
    loader = shuffled(pack)
    for number, _ in enumerate(loader):
        if number in (1, 2, 3):
            next(iter(loader))
        assert place_of(loader) == (0, number + 1)


def test_a_peek_after_resuming_does_not_lose_the_place(pack):
    loader, resumed = shuffled(pack), shuffled(pack)
    batches = iter(loader)
    column(itertools.islice(batches, 4))
    resumed.load_state_dict(loader.state_dict())
    next(iter(resumed))
    assert column(resumed) == column(batches)


def test_a_loop_that_only_peeks_gets_fresh_batches(pack):
    loader = shuffled(pack, seed=0)
    assert len({tuple(next(iter(loader))["id"].tolist()) for _ in range(12)}) >= 10


RANKS = """
import json, sys, torch, stoker, torch.distributed as dist
from stoker import _ranks
_ranks._SECONDS_FOR_RANK_0_ALONE = 0.5
path, store, rank = sys.argv[1], sys.argv[2], int(sys.argv[3])
torch.manual_seed(rank)
early = stoker.Loader(path, 2, shuffle=True, even="none")
dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
ids = lambda loader: [int(each) for batch in loader for each in batch["id"]]
dist.barrier()
seen = {"shared": ids(early)}
if rank == 0:
    seen["whole"] = ids(stoker.Loader(path, 2, world_size=1))
    for name, loader in (("made alone", stoker.Loader(path, 2)), ("used alone", early)):
        try:
            seen[name] = ids(loader)
        except RuntimeError as error:
            seen[name] = str(error)
dist.barrier()
print(json.dumps(seen))
"""


def test_ranks_share_a_pass_and_one_that_goes_alone_gets_everything_or_an_error(pack, tmp_path):
    command = [sys.executable, "-c", RANKS, pack, tmp_path / "store"]
    ranks = [subprocess.Popen([*command, rank], stdout=subprocess.PIPE) for rank in "01"]
    first, second = (json.loads(rank.communicate(timeout=120)[0]) for rank in ranks)
    assert sorted(first["shared"] + second["shared"]) == SAMPLES
    assert first["whole"] == SAMPLES
    assert "only 1 of 2 ranks" in first["made alone"]
    assert "world_size=1" in first["used alone"]

import os
import random
import signal

import numpy as np
import pytest
import stoker
import torch
from PIL import Image
from support.data_files import assert_same, batches, column, digest, items, photo, planes, shards


class Made:
    def __init__(self, make, size=200):
        self.make = make
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return self.make(index)


@pytest.mark.parametrize("workers", [0, 2])
def test_every_kind_of_value_comes_back(tmp_path, workers):
    def make(index):
        return {
            "id": index,
            "tensor": (torch.arange(6.0, requires_grad=True).view(2, 3) * index).T,
            "half": torch.full((2,), index, dtype=torch.bfloat16),
            "array": np.arange(index, dtype=">i2"),
            "text": f"é{index}",
            "raw": b"\0\xff",
            "image": photo(index, 6, 4),
            "target": {"boxes": [[0.5, index]], "crowd": True},
        }

    stoker.pack(Made(make, 40), tmp_path / "p", workers=workers, codec={"array": "lz4"})
    dataset = stoker.Dataset(tmp_path / "p")
    assert len(dataset) == 40
    for index, item in enumerate(dataset):
        assert (item["id"], item["text"], item["raw"]) == (index, f"é{index}", b"\0\xff")
        assert torch.equal(item["tensor"], make(index)["tensor"])
        assert (item["half"].dtype, item["half"][0]) == (torch.bfloat16, index)
        assert_same(item["array"].numpy(), np.arange(index, dtype="i2"))
        assert_same(item["image"].numpy(), planes(photo(index, 6, 4)))
        assert item["target.boxes"].tolist() == [[0.5, index]]
        assert item["target.crowd"].dtype == torch.bool


def test_tuples_are_named_by_the_caller_or_by_position(tmp_path):
    dataset = torch.utils.data.TensorDataset(torch.eye(3), torch.arange(3))
    stoker.pack(dataset, tmp_path / "a")
    stoker.pack(dataset, tmp_path / "b", names=("x", "label"))
    assert list(items(tmp_path / "a")[0]) == ["0", "1"]
    assert column(batches(tmp_path / "b", 2), "label") == [0, 1, 2]


own_generator = np.random.default_rng(0)


@pytest.mark.parametrize("size", [1, 5000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda: random.random() < 0.5,
        lambda: np.random.rand() < 0.5,
        lambda: torch.rand(1) < 0.01,
        lambda: own_generator.random() < 0.5,
        lambda: os.urandom(4),
    ],
)
def test_augmentation_is_refused(tmp_path, draw, size):
    with pytest.raises(stoker.Error, match=r"in noise\..*allow_random=True"):
        stoker.pack(Made(lambda index: {"id": index, "noise": draw()}, size), tmp_path / "p")
    assert not (tmp_path / "p").exists()


def test_allowed_augmentation_differs_between_workers(tmp_path):
    dataset = Made(lambda index: {"id": np.random.rand()})
    stoker.pack(dataset, tmp_path / "p", workers=2, allow_random=True)
    assert len(set(column(batches(tmp_path / "p", 50)))) == 200


def test_the_callers_generators_are_left_as_they_were(tmp_path):
    def draws_after(work):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        work()
        return random.random(), np.random.rand(), torch.rand(1).item()

    assert draws_after(lambda: stoker.pack([1, 2], tmp_path / "p")) == draws_after(list)


@pytest.mark.parametrize(
    ("workers", "failure", "message"),
    [
        (0, lambda: 1 / 0, "item 4001: ZeroDivisionError"),
        (2, lambda: 1 / 0, "item 4001: ZeroDivisionError"),
        (2, lambda: os.kill(os.getpid(), signal.SIGKILL), "a worker died with status -9"),
        (0, lambda: {"id": "text"}, "item 4001 has the fields"),
        (0, lambda: {"id": None}, "item 4001: field id .NoneType. cannot be stored"),
    ],
)
def test_a_failure_is_named_and_the_next_call_resumes(tmp_path, workers, failure, message):
    dataset = Made(lambda index: failure() if index == 4001 else {"id": index}, 5000)
    with pytest.raises(stoker.Error, match=message):
        stoker.pack(dataset, tmp_path / "p", workers=workers)
    with pytest.raises(stoker.Error, match="unfinished"):
        items(tmp_path / "p")
    written = set((tmp_path / "p").glob("*.shard"))
    stoker.pack(Made(lambda index: {"id": index}, 5000), tmp_path / "p")
    assert column(batches(tmp_path / "p", 500)) == list(range(5000))
    assert len(written) > 20
    assert written <= set(shards(tmp_path / "p"))


def test_a_finished_pack_is_never_replaced(tmp_path):
    stoker.pack([1, 2], tmp_path / "p")
    before = digest(tmp_path)
    stoker.pack([1, 2], tmp_path / "p")
    with pytest.raises(stoker.Error, match="other data"):
        stoker.pack([1, 3], tmp_path / "p")
    assert digest(tmp_path) == before


def test_pictures_of_several_modes_are_refused_with_the_remedy(tmp_path):
    pictures = [{"image": Image.new(mode, (4, 4))} for mode in ("RGB", "L")]
    with pytest.raises(stoker.Error, match=r'convert\("RGB"\)'):
        stoker.pack(pictures, tmp_path / "a.pack")

import collections
import itertools
import json
import pickle

import numpy as np
import pytest
import stoker
import torch
from support.data_files import batches, column, items, photo, place, speech_sample
from torch.utils import data

SAMPLERS = {
    "list": lambda: [5, 5, 1002, -1, 0, 7, 7],
    "array": lambda: np.arange(0, 1000, 7),
    "tensor": lambda: torch.arange(30),
    "random": lambda: data.RandomSampler(range(1003), num_samples=100),
    "weighted": lambda: data.WeightedRandomSampler(torch.arange(1003.0), 100),
    "own generator": lambda: data.SubsetRandomSampler(range(50), torch.Generator().manual_seed(3)),
    "distributed": lambda: data.DistributedSampler(range(1003), 8, 3),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_decides_the_order_and_a_state_resumes_it(numbered_pack, name):
    def loader():
        return batches(numbered_pack, 3, sampler=SAMPLERS[name](), fields=["id"])

    alone, ours = SAMPLERS[name](), loader()
    ours.set_epoch(4)
    getattr(alone, "set_epoch", int)(4)
    torch.manual_seed(1)
    expected = [int(index) % 1003 for index in alone]
    torch.manual_seed(1)
    passing = iter(ours)
    assert column(itertools.islice(passing, 2)) == expected[:6]
    state = json.loads(json.dumps(ours.state_dict()))
    assert (column(passing), len(ours)) == (expected[6:], -(-len(expected) // 3))
    resumed, before = loader(), torch.get_rng_state()
    resumed.load_state_dict(state)
    assert column(resumed) == expected[6:]
    assert torch.equal(torch.get_rng_state(), before)
    assert len(column(resumed)) == len(expected)


def test_a_sampler_that_cannot_be_replayed_does_not_resume(numbered_pack):
    first, second = (batches(numbered_pack, 2, sampler=order) for order in (range(9), range(1, 10)))
    list(itertools.islice(first, 2))
    second.load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="cannot resume exactly"):
        list(second)


def test_a_sampler_may_be_endless_or_give_batches(numbered_pack):
    endless = batches(numbered_pack, 1000, sampler=itertools.cycle(range(1003)), fields=["id"])
    assert column(itertools.islice(endless, 140)) == [n % 1003 for n in range(140_000)]
    given = [[3], [9, 8, 7], [1, 1]]
    assert [
        batch["id"].tolist() for batch in batches(numbered_pack, 1, batch_sampler=given)
    ] == given
    assert column(batches(numbered_pack, 2, sampler=range(5), drop_last=True)) == [0, 1, 2, 3]
    once = batches(numbered_pack, 2, sampler=iter([4, 2]))
    assert column(once) == [4, 2]
    with pytest.raises(RuntimeError, match="used up"):
        column(once)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": [1003]}, "gives 1003, and there are 1003"),
        ({"sampler": [0.5]}, "must give integers"),
        ({"sampler": [True]}, "must give integers"),
        ({"sampler": [0], "shuffle": True}, "leave out shuffle"),
        ({"budget": 9}, "needs bucket_by"),
        ({"cache_bytes": "lots"}, "a size such as"),
    ],
)
def test_mistakes_are_named(numbered_pack, options, message):
    with pytest.raises((IndexError, TypeError, ValueError), match=message):
        list(batches(numbered_pack, 2, **options))


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_a_split_has_no_sample_twice(numbered_pack, shuffle):
    train, val = stoker.split(numbered_pack, [0.9, 0.1])
    seen = [column(batches(each, 32, shuffle=shuffle, block_bytes=9000)) for each in (train, val)]
    assert ([len(each) for each in seen], sorted(seen[0] + seen[1])) == (
        [903, 100],
        list(range(1003)),
    )
    assert [item["id"] for item in pickle.loads(pickle.dumps(stoker.Dataset(val)))] == sorted(
        seen[1]
    )
    assert column(batches(stoker.Subset(val, [2, 0]), 2)) == [sorted(seen[1])[2], min(seen[1])]
    with pytest.raises(ValueError, match="subset"):
        batches(numbered_pack, 32, shuffle=shuffle, block_bytes=9000).load_state_dict(
            batches(train, 32, shuffle=shuffle, block_bytes=9000).state_dict()
        )


def test_a_mix_gives_each_source_its_share_on_all_ranks_together(numbered_pack):
    parts = [
        stoker.Subset(numbered_pack, range(900)),
        stoker.Subset(numbered_pack, range(900, 1000)),
    ]
    ranks = [
        batches(stoker.Mix(parts, [1, 3], samples=400), 10, shuffle=True, rank=rank, world_size=2)
        for rank in (0, 1)
    ]
    first = column(ranks[0])
    counts = collections.Counter(first + column(ranks[1]))
    assert ([counts[n] for n in range(900, 1000)], len(counts)) == ([3] * 100, 200)
    assert 30 < sum(n >= 900 for n in first[:50]) < 45
    assert {n for n in column(ranks[0]) if n < 900} != {n for n in first if n < 900}


def test_mixed_sources_agree_on_their_classes(tmp_path):
    for name in ("a/cat/1.png", "a/owl/1.png", "b/ant/1.png", "b/cat/2.png"):
        photo(0).save(place(tmp_path, name))
    loader = batches(stoker.Mix([tmp_path / "a", tmp_path / "b"]), 4)
    assert [loader.classes[label] for label in column(loader, "label")] == [
        "cat",
        "owl",
        "ant",
        "cat",
    ]
    np.save(place(tmp_path, "c/1.npy"), [1])
    with pytest.raises(stoker.Error):
        items(stoker.Mix([tmp_path / "a", tmp_path / "c"]))


@pytest.mark.parametrize("source", ["speech", "speech_pack"])
def test_a_budget_bounds_the_padded_size(request, source):
    def loader(rank):
        return batches(
            request.getfixturevalue(source),
            1,
            shuffle=True,
            bucket_by="mel",
            budget=120,
            rank=rank,
            world_size=2,
        )

    ranks = [list(loader(rank)) for rank in (0, 1)]
    assert len(ranks[0]) == len(ranks[1]) == len(loader(0))
    assert set(column(ranks[0] + ranks[1])) == set(range(50))
    sizes = [batch["mel"].shape[0] * batch["mel"].shape[2] for batch in ranks[0] + ranks[1]]
    assert max(sizes) <= 120 < 1.3 * np.mean(sizes)
    assert all(
        batch["mel_length"][0] == speech_sample(batch["id"][0])["mel"].shape[1]
        for batch in ranks[0]
    )
    resumed = loader(0)
    resumed.load_state_dict({**resumed.state_dict(), "batch": 3})
    assert column(resumed) == column(ranks[0][3:])


class Stream(data.IterableDataset):
    def __init__(self, noise):
        self.noise = noise

    def __len__(self):
        return 50

    def __iter__(self):
        return (
            (torch.full((n % 3,), n + self.noise * torch.rand(())), n)
            for n in torch.randperm(50).tolist()
        )


def test_any_iterable_is_packed(tmp_path):
    stoker.pack(({"id": n, "text": "é\n" * n} for n in range(40)), tmp_path / "a.pack", workers=2)
    assert [(item["id"], item["text"]) for item in items(tmp_path / "a.pack")] == [
        (n, "é\n" * n) for n in range(40)
    ]
    stoker.pack(Stream(0), tmp_path / "b.pack", names=("x", "id"))
    assert sorted(column(batches(tmp_path / "b.pack", 8))) == list(range(50))
    with pytest.raises(stoker.Error, match="freeze one draw"):
        stoker.pack(Stream(1), tmp_path / "c.pack")
    with pytest.raises(TypeError, match="gives batches"):
        stoker.pack(data.DataLoader(Stream(0), 2), tmp_path / "c.pack")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.pack", "b.pack"]

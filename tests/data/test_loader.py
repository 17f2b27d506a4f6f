import json
import pickle

import numpy as np
import pytest
import soundfile
import stoker
import torch
from support.data_files import assert_same, batches, column, place, speech_sample

ALL = list(range(1003))
BLOCKS = {"shuffle": "blocks", "block_bytes": 8000, "buffer_bytes": 200_000}
ORDERS = [{"shuffle": False}, {"shuffle": True}, BLOCKS]


@pytest.mark.parametrize("source", ["speech", "speech_pack"])
def test_batches_are_padded_and_give_the_true_lengths(request, source):
    path = request.getfixturevalue(source)
    loader = stoker.Loader(path, batch_size=8, shuffle=True, pad_value={"mel": -11.5, "tokens": -1})
    seen = list(loader)
    assert len(loader) == len(seen) == 7
    for batch in seen:
        assert type(batch) is dict
        assert batch["sample_rate"].tolist() == [16000] * len(batch["key"])
        for row, number in enumerate(batch["id"].tolist()):
            assert batch["key"][row] == f"{number:04}"
            for name, padding in [("audio", 0), ("mel", -11.5), ("tokens", -1)]:
                values, length = batch[name][row].numpy(), batch[f"{name}_length"][row]
                assert_same(values[..., :length], speech_sample(number)[name])
                assert (values[..., length:] == padding).all()
                assert values.shape[-1] == batch[f"{name}_length"].max()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64"])
@pytest.mark.parametrize("longest", [70, 3001])
@pytest.mark.parametrize("to_float", [False, True])
def test_batches_too_large_for_the_cache_are_exact(tmp_path, dtype, longest, to_float):
    random = np.random.default_rng(0)
    lengths = [0, 1, longest, *random.integers(0, longest, 37)]
    arrays = [random.integers(0, 99, (30000 // longest, n)).astype(dtype) for n in lengths]
    stoker.pack(arrays, tmp_path / "p", names=["x"])
    transforms = {"x": [stoker.ToFloat(2)] * to_float}
    (batch,) = batches(tmp_path / "p", 40, pad_value=101, transforms=transforms)
    for got, array in zip(batch["x"], arrays, strict=True):
        expected = array.astype(np.float32) * 2 if to_float else array
        gaps = [(0, 0), (0, longest - array.shape[1])]
        assert_same(got, np.pad(expected, gaps, constant_values=101))


def test_lengths_have_a_column_for_each_varying_axis(tmp_path):
    stoker.pack([{"x": np.ones((n, 2, 5 - n))} for n in (1, 3)], tmp_path / "p")
    (batch,) = batches(tmp_path / "p", 2)
    assert batch["x"].shape == (2, 3, 2, 4)
    assert batch["x_length"].tolist() == [[1, 4], [3, 2]]
    assert batch["x"].sum() == 8 + 12


@pytest.mark.parametrize("order", ORDERS[1:])
def test_the_order_depends_on_seed_and_epoch_alone(numbered_pack, order):
    one, many = (batches(numbered_pack, 10, threads=threads, **order) for threads in (1, 5))
    epochs = [column(one), column(one)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == ALL
    assert epochs[0] != epochs[1]
    assert [column(many), column(many)] == epochs
    many.set_epoch(1)
    assert column(many) == epochs[1]
    assert column(batches(numbered_pack, 10, seed=1, **order)) not in epochs


def test_the_order_of_a_seed_never_changes(numbered_pack):
    assert column(batches(numbered_pack, 10, shuffle=True, seed=7))[:5] == [399, 962, 875, 320, 561]


def test_the_shuffle_is_global(numbered_pack):
    loader = batches(numbered_pack, 1003, shuffle=True, fields=["id"])
    counts = np.zeros((10, 10))
    for _ in range(50):
        np.add.at(counts, (np.arange(1003) * 10 // 1003, np.array(column(loader)) * 10 // 1003), 1)
    assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 130  # Chi-squared, 81 degrees.


def test_blocks_of_a_shuffled_pack_mix_classes_as_a_global_shuffle_does(numbered_pack, tmp_path):
    stoker.pack(stoker.Dataset(numbered_pack), tmp_path / "p", shuffle=True, copies=2)

    def labels_per_batch(path, **order):
        loader = batches(path, 20, drop_last=True, **order)
        return np.mean([len(set(batch["label"])) for _ in range(4) for batch in loader])

    small = {**BLOCKS, "buffer_bytes": 50_000}
    assert labels_per_batch(numbered_pack, **small) < 5
    assert labels_per_batch(tmp_path / "p", **small) == pytest.approx(8.8, abs=0.3)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("bucket_by", [None, "row"])
@pytest.mark.parametrize(("even", "total"), [("pad", 1004), ("drop", 1000), ("none", 1003)])
def test_ranks_divide_the_samples(numbered_pack, order, bucket_by, even, total):
    options = {"world_size": 4, "even": even, "bucket_by": bucket_by, **order}
    loaders = [batches(numbered_pack, 10, rank=rank, **options) for rank in range(4)]
    epochs = [list(loader) for loader in loaders]
    assert list(map(len, epochs)) == list(map(len, loaders))
    assert len(set(map(len, epochs))) == (2 if even == "none" else 1)
    seen = [number for epoch in epochs for number in column(epoch)]
    assert (len(seen), len(set(seen))) == (total, min(total, 1003))


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_more_ranks_than_samples(speech_pack, shuffle):
    for even, expected in [("pad", 1), ("drop", 0), ("none", 0)]:
        loader = batches(speech_pack, 4, shuffle=shuffle, rank=199, world_size=200, even=even)
        assert len(column(loader)) == len(loader) == expected


def test_drop_last(numbered_pack):
    assert column(batches(numbered_pack, 10, drop_last=True)) == ALL[:1000]
    assert column(batches(numbered_pack, 2000, drop_last=True)) == []


@pytest.mark.parametrize("source", ["speech", "speech_pack"])
def test_bucketing_cuts_the_padding(request, source):
    def padded(**options):
        loader = batches(request.getfixturevalue(source), 5, shuffle=True, **options)
        assert sorted(column(loader)) == list(range(50))
        return sum(batch["audio"].size for batch in loader)

    assert padded(bucket_by="audio") < 0.85 * padded()


@pytest.mark.parametrize("shuffle", [True, "blocks"])
@pytest.mark.parametrize("stop", [0, 3, 7])
def test_resuming_gives_the_same_batches_and_draws(speech_pack, shuffle, stop):
    def make(threads):
        crop = {"audio": stoker.RandomCrop(500)}
        return batches(speech_pack, 8, shuffle=shuffle, transforms=crop, threads=threads)

    first = make(3)
    list(first)
    iterator = iter(first)
    for _ in range(stop):
        next(iterator)
    second = make(1)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    second.set_epoch(1)
    assert column(second, "audio") == column(iterator, "audio")
    assert (first.state_dict()["epoch"], first.state_dict()["batch"]) == (2, 0)
    assert column(second, "audio") == column(first, "audio")


def test_a_state_from_other_settings_is_refused(speech_pack):
    with pytest.raises(ValueError, match="batch_size=8"):
        batches(speech_pack, 4).load_state_dict(batches(speech_pack, 8).state_dict())


def test_a_view_that_is_still_held_is_never_overwritten(numbered_pack):
    loader = stoker.Loader(numbered_pack, 100, shuffle=True)
    held = [(batch["id"][2].item(), batch["row"][2]) for _ in range(5) for batch in loader]
    del loader
    assert all((row == number).all() for number, row in held)


def test_buffers_are_reused_and_not_copied(numbered_pack):
    loader = stoker.Loader(numbered_pack, 300, threads=1, drop_last=True)
    addresses = {batch["row"].data_ptr() for _ in range(30) for batch in loader}
    assert len(addresses) <= 8
    assert all(address % 64 == 0 for address in addresses)


def test_only_the_chosen_fields_are_read(tmp_path):
    for number in range(3):
        np.savez(place(tmp_path, f"{number}.npz"), id=number, meta=np.array([None]))
        (tmp_path / f"{number}.wav").write_text("not audio")
    assert [list(batch) for batch in batches(tmp_path, 3, fields=["id"])] == [["id"]]


def test_mixed_sample_rates_in_a_batch_are_an_error(tmp_path):
    for rate in (8000, 16000):
        soundfile.write(tmp_path / f"{rate}.wav", np.zeros(9), rate)
    with pytest.raises(stoker.Error, match=r"mixed sample rates.*16000\.wav.*8000\.wav"):
        list(batches(tmp_path, 2))


def test_the_callback_gets_each_batch(numbered_pack):
    assert sum(batches(numbered_pack, 100, callback=lambda batch: batch["id"].sum())) == sum(ALL)
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(batches(numbered_pack, 100, callback=lambda batch: next(iter([]))))


def test_pinned_batches_are_built_in_the_allocators_blocks(numbered_pack, monkeypatch):
    """The allocator is a stand-in, with ordinary memory, since there may be no accelerator."""
    blocks, plain_empty = [], torch.empty

    def stand_in_empty(size, pin_memory, **options):
        blocks.append(plain_empty(size, **options))
        return blocks[-1]

    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch, "empty", stand_in_empty)
    monkeypatch.setattr(torch.Tensor, "pin_memory", torch.Tensor.clone)
    seen = list(stoker.Loader(numbered_pack, 70, pin_memory=True, threads=1, drop_last=True))
    assert all((batch["row"] == batch["id"][:, None]).all() for batch in seen)
    addresses = {batch["row"].data_ptr() for batch in seen}
    assert len(addresses) == 14
    assert len(addresses & {block.data_ptr() for block in blocks}) >= 7


def test_a_loader_can_be_pickled(speech_pack):
    loader = batches(speech_pack, 8, shuffle=True)
    list(loader)
    assert column(pickle.loads(pickle.dumps(loader))) == column(loader)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be from 1"),
        ({"threads": 1.5}, "threads must be an integer"),
        ({"shuffle": "yes"}, "shuffle must be one of"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"rank": 1}, "both rank and world_size"),
        ({"fields": ["mell"]}, "no field mell; it has"),
        ({"bucket_by": "mell"}, "bucket_by names mell"),
        ({"pad_value": {"tokens": 0.5}}, "int64 cannot hold the pad value 0.5"),
        ({"transforms": {"mel": [print]}}, "callback="),
        ({"transforms": {"audio": stoker.Resize(3)}}, "Resize does not suit"),
    ],
)
def test_a_mistake_in_the_settings_is_named(speech_pack, options, message):
    with pytest.raises((TypeError, ValueError, stoker.Error), match=message):
        list(stoker.Loader(speech_pack, **options))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_dataset_serves_an_ordinary_dataloader(speech_pack, workers):
    crop = {"audio": stoker.RandomCrop(100)}
    dataset = stoker.Dataset(speech_pack, fields=["id", "audio", "key"], transforms=crop)
    assert dataset[-1]["id"] == pickle.loads(pickle.dumps(dataset))[49]["id"] == 49
    loader = torch.utils.data.DataLoader(dataset, 8, num_workers=workers)
    assert column(loader) == list(range(50))
    torch.manual_seed(0)
    first, second = column(loader, "audio"), column(loader, "audio")
    torch.manual_seed(0)
    assert column(loader, "audio") == first != second

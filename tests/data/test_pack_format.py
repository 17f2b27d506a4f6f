import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import stoker
from PIL import Image
from support.data_files import (
    assert_same,
    batches,
    column,
    digest,
    items,
    photo,
    planes,
    run_data,
    speech_sample,
)

HERE = Path(__file__).parent


def documented_reader():
    text = (HERE.parents[1] / "docs/pack-format.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    return names["read_pack"]


def test_the_documented_script_reads_a_pack(speech_pack):
    samples = list(documented_reader()(speech_pack))
    assert [sample["key"] for sample in samples] == [b"%04d" % number for number in range(50)]
    for number, sample in enumerate(samples):
        for name, array in speech_sample(number).items():
            assert_same(sample[name], array)


def test_the_documented_script_reads_pixels_and_one_copy(tmp_path):
    stoker.pack([{"image": photo(0)}], tmp_path / "p", shuffle=True, copies=2)
    (sample,) = documented_reader()(tmp_path / "p")
    assert_same(sample["image"], np.asarray(photo(0)))


def test_a_pack_of_version_1_still_opens():
    """Never write this fixture again: it stands for the packs that users have."""
    pack = HERE / "version-1.pack"
    run_data("verify", pack)
    assert stoker.Dataset(pack, framework="numpy").classes == ["cat", "dog"]
    samples = items(pack)
    assert [sample["key"] for sample in samples] == ["cat/0", "cat/1", "dog/2"]
    for number, sample in enumerate(samples):
        assert (sample["label"], sample["sample_rate"]) == (number // 2, 8000)
        assert sample["text"] == f"n°{number}"
        assert_same(sample["audio"], np.arange(100 + number, dtype=np.int16))
        assert_same(sample["mel"], np.full((4, 50 + number), 0.5, np.float32))
        assert_same(sample["words"], np.array(["a", "b"]))
        assert_same(sample["image"], np.full((3, 2, 4), number, np.uint8))


RELEASED_OPTIONS = {"codec": {"row": "zstd", "half": "lz4"}, "shuffle": True, "copies": 2}


def released_item(number):
    return {
        "id": number,
        "row": np.arange(40 + number, dtype=np.int32),
        "half": np.full((2, 30), number / 4, np.float16),
        "image": Image.new("RGB", (3, 2), (number, 1, 2)),
        "text": f"n°{number}",
        "raw": bytes(number),
    }


def test_a_pack_that_release_0_1_wrote_opens_whole():
    """Never write this fixture again either. `stoker.pack` made it from `released_item`."""
    pack = HERE / "release-0.1.pack"
    run_data("verify", pack)
    samples = sorted(items(pack), key=lambda sample: sample["id"])
    assert len(samples) == 20
    for number, sample in enumerate(samples):
        expected = released_item(number)
        assert sample.keys() == expected.keys()
        assert_same(sample["image"], planes(expected.pop("image")))
        for name, value in expected.items():
            assert_same(np.asarray(sample[name]), np.asarray(value))
    loader = batches(pack, 8, shuffle="blocks")
    assert sorted(column(loader)) == sorted(column(loader)) == list(range(20))


def test_it_is_kept_for_the_same_data_and_no_other(tmp_path):
    pack = shutil.copytree(HERE / "release-0.1.pack", tmp_path / "p")
    before = digest(pack)
    dataset = [released_item(number) for number in range(20)]
    stoker.pack(dataset, pack, **RELEASED_OPTIONS)
    dataset[7]["text"] = "n°8"
    with pytest.raises(stoker.Error, match="item 7 differs"):
        stoker.pack(dataset, pack, **RELEASED_OPTIONS)
    assert digest(pack) == before

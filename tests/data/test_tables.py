"""Parquet and COCO, against pyarrow and pycocotools; and the formats of files within them."""

import datetime
import io
import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
import stoker
from PIL import Image
from pycocotools.coco import COCO
from support.data_files import (
    assert_same,
    batches,
    column,
    encoded,
    items,
    mean_error,
    photo,
    place,
    planes,
    run_data,
)
from torch.utils.data import DataLoader


def flac(number):
    file = io.BytesIO()
    soundfile.write(file, np.full(100 + number, number, np.int16), 16000, format="FLAC")
    return file.getvalue()


def rows(first, count):
    """As Hugging Face's `datasets` lays them out."""
    numbers = range(first, first + count)
    features = {
        "image": {"_type": "Image"},
        "audio": {"_type": "Audio"},
        "label": {"_type": "ClassLabel", "names": ["dog", "cat"]},
    }
    columns = {
        "id": list(numbers),
        "label": [n % 2 for n in numbers],
        "image": [{"bytes": encoded(photo(n), "PNG"), "path": None} for n in numbers],
        "audio": [{"bytes": flac(n), "path": f"{n}.flac"} for n in numbers],
        "raw": [encoded(photo(n), "PNG") for n in numbers],
        "ids": pa.array([list(range(n % 5)) for n in numbers], pa.list_(pa.int32())),
        "grid": [[[n, 0.5]] * (n % 3 + 1) for n in numbers],
        "meta": [{"good": n > 3, "name": f"é{n}"} for n in numbers],
        "kind": pa.array([f"k{n % 2}" for n in numbers]).dictionary_encode(),
        "words": [["a", str(n)] for n in numbers],
        "day": [datetime.date(2020, 1, n + 1) for n in numbers],
    }
    return pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    pq.write_table(rows(0, 13), folder / "train-0.parquet", row_group_size=5)
    pq.write_table(rows(13, 7), folder / "train-1.parquet", compression="zstd")
    return folder / "train-*.parquet"


def test_parquet_gives_what_pyarrow_gives(parquet, tmp_path):
    dataset = stoker.Dataset(parquet, framework="numpy")
    assert dataset.classes == ["dog", "cat"]
    for ours, theirs in zip(dataset, pq.read_table(parquet.parent).to_pylist(), strict=True):
        for name in ("id", "label", "ids", "grid", "kind"):
            assert np.asarray(ours[name]).tolist() == theirs[name]
        assert_same(ours["image"], planes(Image.open(io.BytesIO(theirs["image"]["bytes"]))))
        assert_same(ours["raw"], ours["image"])
        assert_same(
            ours["audio"], soundfile.read(io.BytesIO(theirs["audio"]["bytes"]), dtype="int16")[0]
        )
        assert {"good": ours["meta.good"], "name": ours["meta.name"]} == theirs["meta"]
        assert (json.loads(ours["words"]), ours["day"]) == (theirs["words"], str(theirs["day"]))
    run_data("pack", parquet, "-o", tmp_path / "a.pack")
    np.testing.assert_equal(items(tmp_path / "a.pack"), list(dataset))
    assert "image" in run_data("inspect", parquet).stdout


def test_the_classes_are_those_of_the_label_that_is_loaded(tmp_path):
    names = {"fine": ["oak", "trout"], "coarse": ["fish", "tree"]}
    features = {field: {"_type": "ClassLabel", "names": own} for field, own in names.items()}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"fine": [0, 1], "coarse": [1, 0]}, metadata=metadata), path)
    for field, own in names.items():
        assert batches(path, 2, fields=[field]).classes == own
    run_data("pack", path, "--drop", "fine", "-o", tmp_path / "a.pack")
    assert batches(tmp_path / "a.pack", 2).classes == names["coarse"]


def test_parquet_is_shuffled_and_read_by_workers(parquet):
    for buffer in (1000, 1 << 20):
        order = column(batches(parquet, 4, shuffle=True, fields=["id"], buffer_bytes=buffer))
        assert order != sorted(order) == list(range(20))
    dataset = pickle.loads(pickle.dumps(stoker.Dataset(parquet, fields=["id"])))
    assert column(DataLoader(dataset, 3, num_workers=2)) == list(range(20))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, None], "row 1: column x: is null"),
        ([[[1], [1, 2]]], "differ in length"),
        ([[1, None]], "holds a null"),
    ],
)
def test_a_cell_that_no_tensor_can_hold_is_named(tmp_path, values, message):
    pq.write_table(pa.table({"x": values, "id": range(len(values))}), tmp_path / "a.parquet")
    with pytest.raises(stoker.Error, match=message):
        items(tmp_path / "a.parquet")
    assert len(items(tmp_path / "a.parquet", fields=["id"])) == len(values)


def test_a_parquet_file_that_changes_or_is_cut_is_an_error(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"id": range(2000)}), path, row_group_size=1)
    opened = batches(path, 100, buffer_bytes=1000)
    pq.write_table(pa.table({"id": range(1, 2001)}), path, row_group_size=1)
    with pytest.raises(stoker.Error, match="has changed"):
        column(opened)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(stoker.Error, match=r"a\.parquet: .*(?i:parquet)"):
        items(path)


def test_coco_gives_what_pycocotools_gives(tmp_path):
    images = [{"id": 90 - n, "file_name": f"{n}.png", "width": 90, "height": 70} for n in range(4)]
    marks = [
        {
            "id": n,
            "image_id": 90 - n % 3,
            "category_id": [1, 7, 3][n % 3 - n // 4],
            "bbox": [n, 2.5, 10, 20 + n],
            "iscrowd": n // 6,
            "segmentation": [[1, 2, 3, 4, 5, 6]],
        }
        for n in range(7)
    ]
    categories = [{"id": 7, "name": "train"}, {"id": 1, "name": "person"}, {"id": 3, "name": "car"}]
    path = place(tmp_path, "annotations/instances_val2017.json")
    path.write_text(json.dumps({"images": images, "annotations": marks, "categories": categories}))
    for number in range(4):
        photo(number).save(place(tmp_path, f"val2017/{number}.png"))
    coco, dataset = COCO(path), stoker.Dataset(path, framework="numpy")
    for number, (ours, image) in enumerate(zip(dataset, coco.getImgIds(), strict=True)):
        theirs = coco.loadAnns(coco.getAnnIds(image))
        assert_same(ours["image"], planes(photo(number)))
        assert ours["image_id"] == image
        assert ours["boxes"].tolist() == [
            [x, y, x + w, y + h] for x, y, w, h in (each["bbox"] for each in theirs)
        ]
        assert ours["labels"].tolist() == [each["category_id"] for each in theirs]
        assert [dataset.classes[label] for label in ours["labels"]] == [
            coco.cats[each["category_id"]]["name"] for each in theirs
        ]
        assert ours["iscrowd"].tolist() == [each["iscrowd"] for each in theirs]
    run_data("pack", path, "-o", tmp_path / "a.pack")
    (batch,) = batches(
        tmp_path / "a.pack",
        4,
        transforms={"boxes": stoker.AsBoxes(), ("image", "boxes"): stoker.Resize((35, 45))},
    )
    assert (batch["boxes_length"].tolist(), batch["boxes"][0, 0].tolist()) == (
        [3, 2, 2, 0],
        [0, 1.25, 5, 11.25],
    )


@pytest.mark.parametrize("spelt", [str, float])
def test_coco_ids_as_other_tools_spell_them(tmp_path, spelt):
    photo(0).save(tmp_path / "a.png")
    mark = {
        "image_id": spelt(5),
        "category_id": spelt(2),
        "bbox": [1, 2, 3, 4],
        "iscrowd": spelt(1),
    }
    content = {
        "images": [{"id": 5, "file_name": "a.png"}],
        "annotations": [mark],
        "categories": [{"id": spelt(2), "name": "cat"}],
    }
    (tmp_path / "a.json").write_text(json.dumps(content))
    (got,) = items(tmp_path / "a.json")
    assert (got["image_id"], got["labels"].tolist(), got["iscrowd"].tolist()) == (5, [2], [True])


@pytest.mark.parametrize("options", [{"lossless": True}, {"quality": 70}])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_webp_is_decoded_as_pillow_does(tmp_path, options, mode):
    photo(0, 91, 71).convert(mode).save(tmp_path / "a.webp", **options)
    expected = planes(Image.open(tmp_path / "a.webp"))
    assert_same(items(tmp_path)[0]["image"], expected)
    assert (
        mean_error(
            items(tmp_path, transforms={"image": stoker.CenterCrop(21)})[0]["image"],
            expected[:, 25:46, 35:56],
        )
        == 0
    )


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.mp3", "MPEG_LAYER_III"), ("a.ogg", "VORBIS"), ("a.opus", "OPUS")]
)
def test_compressed_audio_is_decoded_as_soundfile_does(tmp_path, name, subtype):
    soundfile.write(
        tmp_path / name,
        np.sin(np.arange(16000)[:, None] * [0.1, 0.05]) / 2,
        16000,
        subtype,
        format="MP3" if name == "a.mp3" else "OGG",
    )
    (got,) = items(tmp_path, transforms={"audio": stoker.ToFloat()})
    assert got["sample_rate"] == 16000
    np.testing.assert_allclose(got["audio"], soundfile.read(tmp_path / name)[0], atol=1e-3)

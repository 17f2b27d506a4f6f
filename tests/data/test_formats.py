"""Each format gives what NumPy, soundfile or Pillow gives, loose and packed."""

import io
import pickle
import shutil
import warnings
import zipfile

import numpy as np
import pytest
import soundfile
import stoker
from PIL import Image
from support.data_files import (
    assert_same,
    corpus_files,
    items,
    mean_error,
    packed,
    photo,
    place,
    planes,
    refusal,
    run_data,
)

TYPES = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()


def loose_and_packed(folder, *options):
    return items(folder) + items(packed(folder, *options))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("codec", ["none", "lz4", "zstd"])
def test_arrays_of_every_type_order_and_shape(tmp_path, save, codec):
    random = np.random.default_rng(0)
    arrays = {}
    for code in TYPES:
        for shape in [(), (0,), (3, 0), (400,), (3, 4, 5)]:
            numbers = np.asarray(random.integers(0, 3, shape) * (1 + 2j if "c" in code else 1))
            for endian in "<>":
                for order in "CF":
                    arrays[f"a{len(arrays)}"] = numbers.astype(endian + code, order=order)
    save(place(tmp_path, "set/a.npz"), **arrays)
    for item in loose_and_packed(tmp_path / "set", "--codec", codec):
        for name, array in arrays.items():
            assert_same(item[name], array.astype(array.dtype.newbyteorder("=")))


def test_strings_dates_and_records_come_back_as_numpy_reads_them(tmp_path):
    arrays = {
        "words": np.array(["a", "bé"]),
        "dates": np.array(["2020-01-02"], "M8[D]"),
        "records": np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")]),
    }
    np.savez(place(tmp_path, "set/a.npz"), speaker="Zoë", raw=b"xy", **arrays)
    for item in loose_and_packed(tmp_path / "set"):
        assert (item["speaker"], item["raw"]) == ("Zoë", b"xy")
        for name, array in arrays.items():
            assert_same(item[name], array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_zip64_and_each_npy_version(tmp_path, monkeypatch, version):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    with zipfile.ZipFile(place(tmp_path, "set/a.npz"), "w") as archive:
        for name in "xy":
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.arange(50), version)
    assert b"PK\6\6" in (tmp_path / "set/a.npz").read_bytes()
    assert_same(items(tmp_path / "set")[0]["y"], np.arange(50))


class LeavesAMark:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_object_arrays_are_named_and_never_unpickled(tmp_path):
    folder, mark = tmp_path / "set", tmp_path / "mark"
    np.savez(place(folder, "a.npz"), x=np.arange(3), meta=np.array([LeavesAMark(mark)]))
    message = refusal("pack", folder, "-o", tmp_path / "p")
    assert all(part in message for part in ("a.npz", "--drop meta", "stoker.pack"))
    assert list(items(packed(folder, "--drop", "meta"))[0]) == ["x", "key"]
    assert "meta holds Python objects" in run_data("inspect", folder).stdout
    run_data("repack", folder, "-o", tmp_path / "again")
    assert not mark.exists()
    pickle.loads(pickle.dumps(LeavesAMark(mark))).close()
    assert mark.exists()


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("ending", "subtype", "dtype"),
    [
        ("wav", "PCM_U8", "int16"),
        ("wav", "PCM_16", "int16"),
        ("wav", "PCM_24", "int32"),
        ("wav", "PCM_32", "int32"),
        ("wav", "FLOAT", "float32"),
        ("wav", "DOUBLE", "float64"),
        ("wav", "ULAW", "int16"),
        ("flac", "PCM_16", "int16"),
        ("flac", "PCM_24", "int32"),
    ],
)
def test_audio(tmp_path, ending, subtype, dtype, channels):
    path = place(tmp_path, f"set/a.{ending}")
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (999, channels)), 22050, subtype)
    for item in loose_and_packed(path.parent):
        assert_same(item["audio"], soundfile.read(path, dtype=dtype)[0])
        assert item["sample_rate"] == 22050
    floats = items(path.parent, transforms={"audio": stoker.ToFloat()})[0]["audio"]
    assert_same(floats, soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.JPEG", "RGB", {"subsampling": 0, "progressive": True}),
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        ("a.jpg", "RGB", {"format": "PNG"}),
        *[("a.png", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    ],
)
def test_images(tmp_path, name, mode, options):
    path = place(tmp_path, f"set/{name}")
    photo(0).convert(mode).save(path, **options)
    for item in loose_and_packed(path.parent):
        assert mean_error(item["image"], planes(Image.open(path))) < 0.05


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text(tmp_path, encoding):
    place(tmp_path, "set/a.txt").write_text("naïve 文字\n", encoding)
    assert [item["text"] for item in loose_and_packed(tmp_path / "set")] == ["naïve 文字\n"] * 2


def test_a_header_that_promises_terabytes_is_refused_at_once(tmp_path):
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**9)}
    np.lib.format.write_array_header_1_0(header, shape)
    place(tmp_path, "set/a.npy").write_bytes(header.getvalue())
    assert "a.npy: is cut short" in refusal("pack", tmp_path / "set", "-o", tmp_path / "p")


def corpus(*kinds):
    paths = [path for kind in kinds for path in corpus_files(kind)]
    absent = pytest.param(None, marks=pytest.mark.skip("the corpus is absent"))
    return pytest.mark.parametrize("path", paths or [absent], ids=lambda path: path and path.name)


def alone(path, tmp_path):
    shutil.copy(path, place(tmp_path, f"set/a{path.suffix}"))
    return tmp_path / "set"


@corpus("wav")
def test_corpus_audio(tmp_path, path):
    folder = alone(path, tmp_path)
    if "early-eof.wav" in path.name:
        assert "is cut short" in refusal("pack", folder, "-o", tmp_path / "p")
        return
    try:
        rate = soundfile.info(path).samplerate
    except soundfile.LibsndfileError:
        assert "a.wav" in refusal("pack", folder, "-o", tmp_path / "p")
        return
    for item in loose_and_packed(folder):
        assert_same(item["audio"], soundfile.read(path, dtype=item["audio"].dtype.name)[0])
        assert item["sample_rate"] == rate
    floats = items(folder, transforms={"audio": stoker.ToFloat()})[0]["audio"]
    assert_same(floats, soundfile.read(path, dtype="float32")[0])


@corpus("npy")
def test_corpus_arrays(tmp_path, path):
    folder = alone(path, tmp_path)
    if "objarr" in path.name:
        assert "never unpickles" in refusal("pack", folder, "-o", tmp_path / "p")
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = np.load(path)
    for item in loose_and_packed(folder):
        assert_same(item["array"], expected)


@corpus("jpeg", "png")
def test_corpus_images(tmp_path, path):
    folder = alone(path, tmp_path)
    image = Image.open(path).convert("RGB")
    for item in loose_and_packed(folder):
        assert mean_error(item["image"], planes(image)) < 0.05
    for height, width in [(224, 224), (20, 13)]:
        got = items(folder, transforms={"image": stoker.Resize((height, width))})[0]["image"]
        assert mean_error(got, planes(image.resize((width, height), Image.BILINEAR))) < 0.5

"""Tar shards and token files, against the libraries that write them."""

import io
import os
import re
import shlex
import tarfile

import numpy as np
import pytest
import soundfile
import stoker
import webdataset
from support.data_files import (
    assert_same,
    batches,
    column,
    digest,
    encoded,
    items,
    photo,
    planes,
    refusal,
    run_data,
    run_python,
    write_shards,
)


def write_tar(path, members):
    with tarfile.open(path, "w") as shard:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            shard.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize(
    ("suffix", "key", "kind"),
    [
        ("tar", "a/" * 60 + "{}", "USTAR_FORMAT"),
        ("tar", "x" * 200 + "{}", "GNU_FORMAT"),
        ("tar", "v1.0/猫" + "x" * 200 + "{}", "PAX_FORMAT"),
        ("tar.gz", "{}", "PAX_FORMAT"),
    ],
    ids=["ustar", "gnu", "pax", "gzip"],
)
def test_shards_give_what_webdataset_gives(tmp_path, suffix, key, kind):
    pattern = write_shards(tmp_path / "shards", 11, 4, suffix, key, format=kind)
    braces, before = pattern.replace("*", "{000..002}"), digest(tmp_path)
    theirs = list(webdataset.WebDataset(braces, shardshuffle=False).decode("pil"))
    for source in (pattern, braces, tmp_path / "shards"):
        for ours, sample in zip(items(source), theirs, strict=True):
            assert (ours["key"], ours["label"], ours["text"]) == (
                sample["__key__"],
                sample["cls"],
                sample["txt"],
            )
            assert_same(ours["image"], planes(sample["jpg"]))
            assert_same(ours["mel"], sample["mel.npy"])
    assert digest(tmp_path) == before
    run_data("pack", pattern, "-o", tmp_path / "a.pack")
    np.testing.assert_equal(items(tmp_path / "a.pack"), items(pattern))


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_shuffled_shards_are_shared_by_ranks_and_resume(tmp_path, suffix, shuffle):
    pattern = write_shards(tmp_path, 60, 10, suffix)
    ranks = [
        batches(pattern, 5, shuffle=shuffle, rank=rank, world_size=2, fields=["label"])
        for rank in (0, 1)
    ]
    first, second = (column(each, "label") for each in ranks)
    assert sorted(first + second) == list(range(60))
    assert len({label // 10 for label in first[:10]}) > 2
    again = batches(pattern, 5, shuffle=shuffle, rank=0, world_size=2, fields=["label"])
    again.load_state_dict({**ranks[0].state_dict(), "epoch": 0, "batch": 2})
    assert column(again, "label") == first[10:]


def test_a_shard_that_is_written_anew_is_indexed_anew_or_an_error(tmp_path):
    path = write_tar(tmp_path / "a.tar", [("a.cls", b"1"), ("b.cls", b"2")])
    opened = batches(path, 2)
    assert column(opened, "label") == [1, 2]
    write_tar(path, [("c.cls", b"3"), ("d.cls", b"4")])
    with pytest.raises(stoker.Error, match=r"a\.tar.*changed"):
        column(opened, "label")
    assert column(batches(path, 2), "key") == ["c", "d"]


def test_bad_shards_are_named(tmp_path):
    path = write_tar(tmp_path / "a.tar", [(f"{n}.jpg", encoded(photo(n))) for n in range(9)])
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(stoker.Error, match=r"a\.tar.*cut short"):
        items(path)
    with pytest.raises(stoker.Error, match=r"b-\*\.tar: matches no file"):
        items(tmp_path / "b-*.tar")
    with pytest.raises(stoker.Error, match="limit of 1000000"):
        items(tmp_path / "{0..999}{0..9999}.tar")


def test_a_pickle_in_a_shard_stays_bytes(tmp_path):
    path = write_tar(tmp_path / "a.tar", [("a.pyd", b"cos\nabort\n(tR."), ("a.cls", b"0")])
    assert items(path)[0]["pyd"] == b"cos\nabort\n(tR."


@pytest.mark.parametrize(
    ("name", "head", "called"),
    [
        ("a.h5", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("a.arrow", b"ARROW1\0\0", "Arrow"),
        ("a.zip", b"PK\3\4", "zip"),
        ("a.tar.zst", b"\x28\xb5\x2f\xfd", "(?i:zst)"),
        ("a.mp4", b"\0\0\0\x18ftypmp42", "MP4"),
        ("a.bin", b"", "Tokens|--tokens"),
    ],
)
def test_an_unsupported_format_is_named_for_what_it_is(tmp_path, name, head, called):
    (tmp_path / name).write_bytes(head + np.random.default_rng(0).bytes(4000))
    message = refusal("inspect", tmp_path / name).replace(name, "")
    assert re.search(called, message)
    assert "UTF" not in message


@pytest.mark.parametrize(
    ("dtype", "stride", "header"), [("uint16", None, 0), ("int32", 1, 1024), (np.uint32, 7, 0)]
)
def test_token_windows(tmp_path, dtype, stride, header):
    files = [
        np.random.default_rng(size).integers(0, 65536, size).astype(dtype) for size in (100, 33)
    ]
    for number, tokens in enumerate(files):
        (tmp_path / f"{number}.bin").write_bytes(b"h" * header + tokens.tobytes())
    expected = [
        tokens[at : at + 33] for tokens in files for at in range(0, len(tokens) - 32, stride or 33)
    ]
    (batch,) = batches(
        stoker.Tokens(tmp_path / "*.bin", dtype, length=33, stride=stride, header_bytes=header), 100
    )
    assert_same(batch["tokens"], np.array(expected, np.int64))


@pytest.mark.parametrize("size", [None, 100, 200_000], ids=["removed", "cut", "rewritten"])
def test_a_token_file_that_changes_while_open_is_an_error(tmp_path, size):
    path = tmp_path / "a.bin"
    np.ones(100_000, np.uint16).tofile(path)
    os.utime(path, (0, 0))
    loader = batches(stoker.Tokens(path, length=1000), 8)
    path.unlink() if size is None else path.write_bytes(bytes(size))
    with pytest.raises(stoker.Error, match=r"a\.bin: has changed"):
        next(iter(loader))


def test_tokens_in_an_npy_file_and_in_a_pack(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(20, dtype=np.uint16))
    expected = np.arange(20).reshape(4, 5).tolist()
    assert column(batches(stoker.Tokens(tmp_path / "a.npy", length=5), 3), "tokens") == expected
    run_data("pack", tmp_path / "a.npy", "--tokens", "uint16:5", "-o", tmp_path / "a.pack")
    assert column(batches(tmp_path / "a.pack", 3), "tokens") == expected
    with pytest.raises(stoker.Error, match="not int32"):
        items(stoker.Tokens(tmp_path / "a.npy", "int32", length=5))


def test_the_line_that_inspect_prints_runs_as_pasted(tmp_path):
    pattern = write_shards(tmp_path / "shards", 40, 20)
    np.arange(9000, dtype=np.uint16).tofile(tmp_path / "a.bin")
    (tmp_path / "speech").mkdir()
    for number in range(40):
        soundfile.write(
            tmp_path / "speech" / f"{number}.flac",
            np.zeros((4000 + number, 1 + number % 2)),
            [8000, 44100, 16000][number % 3],
        )
    for source in ([pattern], ["a.bin", "--tokens", "uint16:65"], ["speech"]):
        advice = run_data("inspect", *source, cwd=tmp_path).stdout
        for command in re.findall(r"^ *stoker data (pack .*)", advice, re.M):
            run_data(*shlex.split(command), cwd=tmp_path)
        (line,) = re.findall(r"stoker\.Loader\(.*\)", advice)
        done = run_python(
            f"import os, stoker; os.chdir({str(tmp_path)!r})\n"
            f"assert list({line[:-1]}, framework='numpy'))"
        )
        assert done.returncode == 0, done.stderr

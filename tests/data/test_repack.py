import zipfile

import numpy as np
import pytest
from support.data_files import assert_same, digest, place, refusal, run_data, write_speech


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(("flag", "method"), [("--compress", 8), ("--store", 0)])
def test_every_member_is_kept_byte_for_byte(tmp_path, flag, method):
    arrays = {"mél": np.eye(30, order="F", dtype=">f4"), "meta": np.array([{"a": 1}])}
    np.savez_compressed(place(tmp_path, "in/deep/a.npz"), **arrays)
    (tmp_path / "in/deep/a.npz").chmod(0o600)
    run_data("repack", tmp_path / "in", "-o", tmp_path / "out", flag)
    result = tmp_path / "out/deep/a.npz"
    assert members(result) == members(tmp_path / "in/deep/a.npz")
    assert {info.compress_type for info in zipfile.ZipFile(result).infolist()} == {method}
    assert_same(np.load(result)["mél"], arrays["mél"])
    assert result.stat().st_mode & 0o777 == 0o600


def test_keep_and_drop(speech, tmp_path):
    done = run_data("repack", speech, "-o", tmp_path / "a", "--keep", "mel,id")
    assert list(np.load(tmp_path / "a/0001.npz")) == ["mel", "id"]
    assert "did not copy 50 files" in done.stderr
    done = run_data("repack", speech / "0001.npz", "-o", tmp_path / "b.npz", "--drop", "mel,typo")
    assert list(np.load(tmp_path / "b.npz")) == ["tokens", "id"]
    assert "no file has a field typo" in done.stderr
    assert "has no field typo" in refusal("repack", speech, "-o", tmp_path / "c", "--keep", "typo")


def test_it_resumes_and_never_overwrites(speech, tmp_path):
    out = tmp_path / "out"
    run_data("repack", speech, "-o", out, "--copy-others")
    assert (out / "0004.wav").read_bytes() == (speech / "0004.wav").read_bytes()
    (out / "0004.npz").unlink()
    assert "49 there already" in run_data("repack", speech, "-o", out).stdout
    before = digest(out), digest(speech)
    assert "exists already" in refusal("repack", speech, "-o", out, "--drop", "mel", "--skip-bad")
    assert "never changed" in refusal("repack", speech, "-o", speech)
    assert "never changed" in refusal("repack", speech / "0001.npz", "-o", speech)
    assert (digest(out), digest(speech)) == before


def test_a_damaged_array_is_not_passed_on(tmp_path):
    folder = write_speech(tmp_path / "in", 3)
    damaged = bytearray((folder / "0001.npz").read_bytes())
    damaged[300] ^= 1
    (folder / "0001.npz").write_bytes(damaged)
    assert "0001.npz: mel.npy: is damaged" in refusal("repack", folder, "-o", tmp_path / "out")
    assert "0001.npz" in run_data("repack", folder, "-o", tmp_path / "out", "--skip-bad").stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0000.npz", "0002.npz"]


def test_it_warns_of_files_that_hold_only_key_names(tmp_path):
    folder = write_speech(tmp_path / "in", 3)
    np.savez(folder / "0002.npz", np.arange(3))
    assert "list of names" not in run_data("repack", folder, "-o", tmp_path / "a").stderr
    np.savez_compressed(folder / "0001.npz", np.load(folder / "0000.npz"))
    warning = run_data("repack", folder, "-o", tmp_path / "b").stderr
    assert "list of names" in warning
    assert "0001.npz" in warning

import json
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
import soundfile
import stoker
from support.data_files import (
    assert_same,
    batches,
    column,
    description,
    digest,
    items,
    packed,
    photo,
    place,
    refusal,
    run_data,
    shards,
    speech_sample,
    write_speech,
)
from support.jobs import STOKER, wait_until


def test_a_pack_holds_what_the_files_did_and_leaves_them_alone(speech, tmp_path):
    before = digest(speech)
    done = run_data("pack", speech, "-o", tmp_path / "p", "--codec", "mel=zstd,audio=lz4")
    assert "50 samples" in done.stdout
    assert digest(speech) == before
    for number, item in enumerate(items(tmp_path / "p")):
        for name, array in speech_sample(number).items():
            assert_same(item[name], array)
    assert "Every checksum matches" in run_data("verify", tmp_path / "p").stdout
    assert "(8, 10..39)" in run_data("inspect", tmp_path / "p").stdout


def test_a_codec_applies_to_its_field_alone(tmp_path):
    np.savez(place(tmp_path, "set/a.npz"), x=np.arange(10000), y=np.arange(10000))
    x, y, _ = description(packed(tmp_path / "set", "--codec", "x=lz4"))["fields"]
    assert x["bytes"] < 8000
    assert y["bytes"] == 80000


def test_keep_and_drop(speech, tmp_path):
    run_data("pack", speech, "-o", tmp_path / "kept", "--keep", "mel,id")
    run_data("pack", speech, "-o", tmp_path / "dropped", "--drop", "mel", "--drop", "audio")
    assert set(items(tmp_path / "kept")[0]) == {"mel", "id"}
    assert set(items(tmp_path / "dropped")[0]) == {"tokens", "id", "sample_rate", "key"}
    assert "no field mell" in refusal("pack", speech, "-o", tmp_path / "p", "--keep", "mell")


def test_nothing_is_overwritten(speech, speech_pack, tmp_path):
    place(tmp_path, "folder/mine").write_text("mine")
    before = digest(tmp_path), digest(speech_pack)
    for output in (tmp_path / "folder", tmp_path / "folder/mine", speech_pack):
        assert "exists already" in refusal("pack", speech, "-o", output, "--drop", "mel")
    assert "inside the source" in refusal("pack", speech, "-o", speech / "p")
    again = run_data("pack", speech, "-o", speech_pack, "--shard-size", "100kB")
    assert "already" in again.stderr
    assert (digest(tmp_path), digest(speech_pack)) == before


def test_a_bad_file_stops_it_by_name_or_is_listed_and_left_out(tmp_path):
    folder, pack = write_speech(tmp_path / "set", 10), tmp_path / "p"
    (folder / "0003.npz").write_bytes((folder / "0003.npz").read_bytes()[:300])
    (folder / "0007.wav").write_bytes(b"")
    assert "0003.npz" in refusal("pack", folder, "-o", pack)
    with pytest.raises(stoker.Error, match="unfinished"):
        items(pack)
    assert "0007.wav: is empty" in run_data("pack", folder, "-o", pack, "--skip-bad").stderr
    assert column(batches(pack, 4)) == [0, 1, 2, 4, 5, 6, 8, 9]
    listed = (pack / "skipped.jsonl").read_text().splitlines()
    assert [json.loads(line)["key"] for line in listed] == ["0003", "0007"]


@pytest.mark.parametrize("ending", ["jpg", "png"])
def test_an_image_that_is_cut_short_is_bad(tmp_path, ending):
    path = place(tmp_path, f"set/a.{ending}")
    photo(0).save(path)
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert f"a.{ending}: is cut short" in refusal("pack", path.parent, "-o", tmp_path / "p")


def test_it_warns_of_what_cannot_share_a_batch(tmp_path):
    for rate in (8000, 16000):
        soundfile.write(place(tmp_path, f"set/{rate}.wav"), np.zeros(9), rate)
    done = run_data("pack", tmp_path / "set", "-o", tmp_path / "p")
    assert "mixed sample rates" in done.stdout


@pytest.fixture
def long_job(tmp_path):
    """A command that writes 300 shards."""
    for number in range(300):
        np.savez(place(tmp_path, f"set/{number:03}.npz"), id=number, x=np.zeros(4000))
    output = ["-o", tmp_path / "p", "--shard-size", "1", "--threads", "1"]
    return [STOKER, "data", "pack", tmp_path / "set", *output]


def test_it_resumes_after_a_kill_and_sees_files_that_changed_meanwhile(tmp_path, long_job):
    pack = tmp_path / "p"
    with subprocess.Popen(long_job) as process:
        while len(list(pack.glob("*.shard"))) < 3:
            assert process.poll() is None
        process.kill()
    assert "unfinished" in refusal("verify", pack)
    kept = sorted(pack.glob("*.shard"))[1]
    written = kept.stat().st_mtime_ns
    np.savez(tmp_path / "set/000.npz", id=-1, x=np.zeros(4000))
    subprocess.run(long_job, check=True)
    assert column(batches(pack, 64)) == [-1, *range(1, 300)]
    assert kept.stat().st_mtime_ns == written
    assert sorted(pack.iterdir()) == [*shards(pack), pack / "stoker-pack.json"]


def test_ranks_share_the_work(tmp_path, long_job):
    def start(rank):
        environment = {**os.environ, "RANK": str(rank)}
        return subprocess.Popen(long_job, env=environment, stdout=subprocess.PIPE, text=True)

    def written():
        return len(list((tmp_path / "p").glob("*.shard")))

    with start(0) as first:
        while not written():
            assert first.poll() is None
        first.send_signal(signal.SIGSTOP)
        with start(1) as second:
            try:
                wait_until(lambda: written() >= 299, 30)
            finally:
                first.send_signal(signal.SIGCONT)
            assert second.communicate()[0] == ""
        assert "300 samples" in first.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0)
    assert column(batches(tmp_path / "p", 64)) == list(range(300))


def test_a_failed_write_is_reported_and_can_be_resumed(speech, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    words = ("pack", speech, "-o", tmp_path / "p", "--skip-bad")
    assert "File too large" in run_data(*words, status=2, preexec_fn=limit_file_size).stderr
    run_data(*words)
    assert len(items(tmp_path / "p")) == 50


def test_shuffled_copies_differ_and_count_once(speech, tmp_path):
    run_data("pack", speech, "-o", tmp_path / "p", "--shuffle", "--copies", "2")
    stored = column(batches(tmp_path / "p", 8))
    assert sorted(stored) == list(range(50)) != stored
    loader = batches(tmp_path / "p", 50, shuffle="blocks")
    assert sorted(column(loader)) == sorted(column(loader)) == list(range(50))
    assert "shuffle" in refusal("pack", speech, "-o", tmp_path / "q", "--copies", "2")

"""How the choice follows from speeds is in choice_test.cc, since real speeds vary."""

import json
import os
import shlex
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import stoker
from support.data_files import (
    batches,
    column,
    digest,
    packed,
    photo,
    place,
    refusal,
    run_data,
    write_speech,
)
from support.jobs import STOKER


def test_it_describes_the_files_and_its_advice_can_be_followed(tmp_path):
    def save(path, **arrays):
        np.savez_compressed(path, **arrays, meta=np.array([None]))

    folder, scratch = write_speech(tmp_path / "my data", 40, save), tmp_path / "scratch"
    (folder / "0005.wav").write_bytes(b"RIFF")
    np.savez_compressed(folder / "0006.npz", np.load(folder / "0007.npz"))
    scratch.mkdir()
    before = digest(folder)
    environment = {**os.environ, "TMPDIR": str(scratch)}
    found = json.loads(run_data("inspect", "--json", folder, env=environment).stdout)
    assert digest(folder) == before
    assert not list(scratch.iterdir())

    assert (found["samples"], found["files"]) == (40, {"npz": 40, "wav": 40})
    mel = next(field for field in found["fields"] if field["name"] == "mel")
    assert (mel["types"], mel["smallest"][0], mel["largest"][0]) == (["float32"], 8, 8)
    assert found["object_fields"] == ["meta"]
    assert ["0005.wav" in reason for reason in found["broken"]] == [True]
    assert found["only_key_names"] == [str(folder / "0006.npz")]
    assert len(found["choices"]) == 6
    assert 0 < found["memory_bytes"] < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert found["recommended"]["choice"] == "pack"

    path = os.pathsep.join([os.path.dirname(STOKER), os.environ["PATH"]])
    subprocess.run(found["recommended"]["command"], shell=True, check=True, env={"PATH": path})
    assert eval(found["recommended"]["loader"], {"stoker": stoker}).samples == 38


def test_its_sizes_are_those_that_packing_gives(tmp_path):
    for number in range(30):
        np.save(place(tmp_path, f"set/{number}.npy"), np.arange(20000) * number)
    found = json.loads(run_data("inspect", "--json", tmp_path / "set", "--memory", "1MB").stdout)
    choices = {choice["name"]: choice for choice in found["choices"]}
    size = sum(
        path.stat().st_size for path in packed(tmp_path / "set", "--codec", "zstd").iterdir()
    )
    assert 0.9 * size < choices["pack, zstd"]["bytes"] <= size
    assert choices["pack, zstd"]["fits_in_memory"]
    assert not choices["pack"]["fits_in_memory"] or "memory" in found["storage"]["not_measured"]


def test_the_text_names_fields_classes_and_one_choice(tmp_path):
    for number in range(6):
        photo(number, 60 + number).save(place(tmp_path, f"{number % 2}/{number}.jpg"))
    text = run_data("inspect", tmp_path).stdout
    assert "6 samples (6 jpg)" in text
    assert "2 classes" in text
    assert "(70, 60..65)" in text
    assert text.count("Recommended:") == 1


def test_nothing_to_read_is_an_error(tmp_path):
    assert "has no npy" in refusal("inspect", tmp_path)
    assert "No such file" in refusal("inspect", tmp_path / "absent")


def test_a_folder_of_another_format_is_named_for_it(tmp_path):
    (tmp_path / "dataset_info.json").write_text("{}")
    with pa.ipc.new_stream(tmp_path / "data-0.arrow", pa.schema([("id", pa.int64())])):
        pass
    assert "data-0.arrow is an Arrow stream" in refusal("inspect", tmp_path)


def test_shards_in_folders_below_get_a_pattern_that_reads_them(tmp_path):
    table = pa.table({"id": range(10), "lang": ["en", "fr"] * 5})
    pq.write_to_dataset(table, tmp_path / "text", partition_cols=["lang"])
    pattern = shlex.split(refusal("inspect", tmp_path / "text"))[-1]
    assert sorted(column(batches(pattern, 4))) == list(range(10))

"""Which files make which sample, from folders and from manifests."""

import os
import unicodedata

import numpy as np
import pytest
import soundfile
import stoker
from support.data_files import batches, column, items, packed, photo, place, refusal, run_data


def write(folder, *names):
    for number, name in enumerate(names):
        path = place(folder, name)
        if name.endswith(".wav"):
            soundfile.write(os.fsencode(path), np.full(10, number, np.int16), 8000)
        elif name.endswith(".npy"):
            np.save(path, np.array([number]))
        elif name.endswith(".npz"):
            np.savez(path, mel=np.array([number]))
        elif name.lower().endswith((".jpg", ".png")):
            photo(number, 8, 8).save(path)
        else:
            path.write_text(name)
    return folder


def test_files_that_share_a_stem_are_one_sample(tmp_path):
    endings = ("wav", "txt", "npz", "pitch.npy")
    write(tmp_path, *[f"{stem}.{ending}" for stem in ("a", "b.1") for ending in endings])
    first, second = items(tmp_path)
    assert set(first) == {"audio", "text", "mel", "pitch", "sample_rate", "key"}
    assert (first["key"], second["key"], second["text"]) == ("a", "b.1", "b.1.txt")
    assert (second["audio"][0], second["mel"][0], second["pitch"][0]) == (4, 6, 7)


def test_parallel_trees_join_and_are_not_taken_for_classes(tmp_path):
    write(tmp_path, "d/wav/1.wav", "d/wav/2.wav", "d/npz/1.npz", "d/npz/2.npz")
    run_data("pack", tmp_path / "d/wav", tmp_path / "d/npz", "-o", tmp_path / "p")
    assert [(item["audio"][0], item["mel"][0]) for item in items(tmp_path / "p")] == [
        (0, 2),
        (1, 3),
    ]
    assert "separate sources" in refusal("pack", tmp_path / "d", "-o", tmp_path / "q")


def test_a_source_can_name_its_field(tmp_path):
    write(tmp_path, "photos/1.jpg", "masks/1.png")
    sources = [tmp_path / "photos", f"mask={tmp_path / 'masks'}"]
    assert set(items(sources)[0]) == {"image", "mask", "key"}


def test_class_folders_are_ordered_and_numbered_as_by_imagefolder(tmp_path):
    from torchvision.datasets import ImageFolder

    names = ["b/cat.1.jpg", "b/cat.10.jpg", "b/cat.2.JPG", "B/x.png", "10/a-b.jpg", "10/a.jpg"]
    folder = write(tmp_path / "set", *names, "9/deep/er.jpg", "9/z.jpg", "a b/é.jpg", "a/1.jpg")
    theirs = ImageFolder(folder)
    ours = stoker.Dataset(packed(folder), framework="numpy")
    assert ours.classes == theirs.classes
    expected = [(os.path.relpath(path, folder)[:-4], label) for path, label in theirs.samples]
    assert [(item["key"], item["label"]) for item in ours] == expected


def test_clutter_is_left_out_and_mentioned(tmp_path):
    write(tmp_path, "a/1.jpg", "b/2.jpg", "b/3.xmp", "README.txt", "a/._1.jpg", ".git/x.jpg")
    with pytest.warns(UserWarning, match="left out") as notes:
        assert column(batches(tmp_path, 4), "key") == ["a/1", "b/2"]
    assert any("3.xmp" in str(note.message) for note in notes)


def test_a_missing_partner_is_found_before_the_first_batch(tmp_path):
    write(tmp_path, "1.wav", "1.npz", "2.wav", "3.wav", "3.npz")
    with pytest.raises(stoker.Error, match=r"2\.wav: has no field mel"):
        batches(tmp_path, 1)


def test_names_that_are_not_utf8_survive(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    assert items(packed(write(tmp_path / "set", f"{name}.npy")))[0]["key"] == name


def test_names_cannot_drive_the_terminal(tmp_path):
    place(tmp_path, "set/\x1b[2Jx.npy").write_text("no array")
    assert "\x1b" not in refusal("pack", tmp_path / "set", "-o", tmp_path / "p")


MANIFESTS = {
    "plain": "path,label\nw/1.wav,dog\nw/2 b.wav,cat\n",
    "no header": "w/1.wav,dog\nw/2 b.wav,cat",
    "tabs": "label\tfile\ndog\tw/1.wav\ncat\tw/2 b.wav\n",
    "bars": "w/1.wav|dog\nw/2 b.wav|cat\n",
    "spreadsheet": '\ufeffPath;Label;;\r\n"w\\1.wav";dog;;\r\n;;;\r\n"w\\2 b.wav";cat;;\r\n',
    "title": "Recordings\n\npath, label\n./w/1.wav, dog\n./w/2 b.wav, cat\n",
    "sep line": "sep=;\npath;label\nw/1.wav;dog\nw/2 b.wav;cat\n",
    "pandas": ",path,label\n0,w/1.wav,dog\n1,w/2 b.wav,cat\n",
    "json lines": '{"a": "w/1.wav", "label": "dog"}\n\n{"label": "cat", "a": "w/2 b.wav"}\n',
    "json list": '[{"a": "w/1.wav", "label": "dog"},\n{"a": "w/2 b.wav", "label": "cat"}]',
}


def manifest(folder, text, encoding="utf-8"):
    write(folder, "w/1.wav", "w/2 b.wav")
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return folder / "list.csv"


@pytest.mark.filterwarnings("ignore:stoker. passed over")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", MANIFESTS)
def test_manifests_as_people_save_them(tmp_path, form, encoding):
    text = MANIFESTS[form].lstrip("\ufeff" if encoding == "utf-16" else "")
    dataset = stoker.Dataset(manifest(tmp_path, text, encoding), framework="numpy")
    assert (dataset.classes, len(dataset.fields)) == (["cat", "dog"], 4)
    found = [(item["key"], item["audio"][0], item["label"]) for item in dataset]
    assert found == [("w/1", 0, 1), ("w/2 b", 1, 0)]


def test_columns_get_the_type_that_all_their_cells_have(tmp_path):
    text = (
        "path,label,seconds,speaker,tokens,clean,text\n"
        'w/1.wav,7,1.5,007,"[1, 2]",true,"Well, ""no"""\n'
        "w/2 b.wav,3,2,12,[3],FALSE,=1+1\n"
    )
    (batch,) = batches(packed(manifest(tmp_path, text)), 2)
    assert batch["label"].tolist() == [7, 3]
    assert batch["seconds"].tolist() == [1.5, 2]
    assert batch["speaker"] == ["007", "12"]
    assert batch["tokens"].tolist() == [[1, 2], [3, 0]]
    assert batch["clean"].tolist() == [True, False]
    assert batch["text"] == ['Well, "no"', "=1+1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\nw/1.wav,a\nw/2 b.wav,\n", "line 3 has no label"),
        ("path,label\nw/1.wav,a\nw/2 b.wav,a,b\n", "line 3 has 3 cells"),
        ('path,label\nw/1.wav,"a\nw/2 b.wav,b\n', "never closes"),
        ("path,label\nx/1.wav,a\n", "--root"),
        ("path,label\nw/1.wav,a\nw/3.wav,b\n", "3.wav: No such file"),
        ('{"a": "w/1.wav"}\n{"a": \n', "line 2"),
        ('{"a": "w/1.wav", "b": ' + "[" * 99 + "]" * 99 + "}", "nested more than 32"),
        ('{"a": "w/1.wav", "b": NaN}', "write null"),
        ("path;seconds;frames\nw/1.wav;1,5;1.200\n", "may mark thousands"),
        ("name,label\nx,y\n", "lists no files"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, text, cause):
    assert cause in refusal("pack", manifest(tmp_path, text), "-o", tmp_path / "p")


@pytest.mark.parametrize(
    ("name", "cells", "note"),
    [
        ("label", ["dog", "cat", "Dog."], '"Dog." and "dog" are two classes'),
        ("label", ["cat", "\uff43\uff41\uff54"], "are two classes"),
        ("seconds", ["1", "#DIV/0!", "3"], "text, not numbers: line 3"),
        ("seconds", ["1,5", "2,25"], 'text, not numbers: line 2 has "1,5"'),
    ],
)
def test_a_cell_that_changes_what_its_column_means_is_mentioned(tmp_path, name, cells, note):
    text = f"path\t{name}\n" + "".join(f"w/1.wav\t{cell}\n" for cell in cells)
    with pytest.warns(UserWarning, match=note):
        items(manifest(tmp_path, text))


def test_decimal_commas_between_semicolons(tmp_path):
    assert items(manifest(tmp_path, "path;seconds\nw/1.wav;1,5\n"))[0]["seconds"] == 1.5


def test_a_root_says_where_the_files_are(tmp_path):
    path = manifest(tmp_path, "1.wav,5\n")
    assert items(packed(path, "--root", tmp_path / "w"))[0]["label"] == 5


@pytest.mark.parametrize(("on_disk", "listed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_korean_names_are_found_in_either_unicode_form(tmp_path, on_disk, listed):
    write(tmp_path, "a.npy", unicodedata.normalize(on_disk, "소리/하나.npy"))
    listing = tmp_path / "list.csv"
    listing.write_text(unicodedata.normalize(listed, "path\na.npy\n소리/하나.npy\n"), "utf-8")
    assert [item["array"][0] for item in items(listing)] == [0, 1]

"""A manifest or a folder means what it says, or is refused by name."""

import json

import numpy as np
import pytest
import soundfile
import stoker
from support.data_files import batches, column, items, packed, photo, place, refusal

RATE = 8000
LONG = np.arange(2 * RATE, dtype=np.int16)


@pytest.fixture
def listed(tmp_path):
    """Writes a manifest beside a.wav, b.wav and c.wav, and long.wav and long.flac of 2 s."""
    for number, name in enumerate("abc"):
        soundfile.write(tmp_path / f"{name}.wav", np.full(4 + number, number, np.int16), RATE)
    for name in ("long.wav", "long.flac"):
        soundfile.write(tmp_path / name, LONG, RATE)

    def write(text, name="list.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def values(path, field):
    return column(batches(path, 8), field)


def photos(folder, *names):
    for number, name in enumerate(names):
        photo(number, 8, 8).save(place(folder, name))
    return folder


@pytest.mark.filterwarnings("ignore:.*is read as text")
@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        (
            "a.wav|水を買います。\nb.wav|木曜日でした。\n",
            "text",
            ["水を買います。", "木曜日でした。"],
        ),
        ("a.wav\t你好\nb.wav\t再见\n", "text", ["你好", "再见"]),
        (
            "a.wav he said stop\nb.wav and so we all did\n",
            "text",
            ["he said stop", "and so we all did"],
        ),
        ("path,transcript\na.wav,007\nb.wav,1.50\n", "transcript", ["007", "1.50"]),
        (
            "path,label\na.wav,he said stop\nb.wav,and we did\n",
            "label",
            ["he said stop", "and we did"],
        ),
        ("utt1 a.wav\nutt2 b.wav\n", "id", ["utt1", "utt2"]),
        ("1002 a.wav\n1001 b.wav\n", "id", ["1002", "1001"]),
        ("id,path\n1.1,a.wav\n1.10,b.wav\n", "id", ["1.1", "1.10"]),
        ("id,path\n#1,a.wav\n#2,b.wav\n", "id", ["#1", "#2"]),
        (
            'a.wav|x|one\nb.wav|"Stop, he said|two\nc.wav|"All."|"Three"\n',
            "column2",
            ["x", '"Stop, he said', '"All."'],
        ),
        ('path\ttext\na.wav\t"Stop\nb.wav\tnow"\n', "text", ['"Stop', 'now"']),
        ('path,text\na.wav,"Stop, ""he"" said"\n', "text", ['Stop, "he" said']),
    ],
)
def test_text_stays_as_it_was_typed(listed, text, field, expected):
    assert values(listed(text), field) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("path;n\na.wav;1,5\nb.wav;1.234,5\n", [1.5, 1234.5]),
        ('path,n\na.wav,0.5\nb.wav,"1,234.5"\n', [0.5, 1234.5]),
        ("path;n\na.wav;12\nb.wav;1.500.000\n", [12, 1500000]),
        ("path,n\na.wav,1.250\nb.wav,1.500\n", [1.25, 1.5]),
    ],
)
def test_numbers_are_read_with_the_marks_that_their_column_shows(listed, text, expected):
    assert values(listed(text), "n") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path;time;n\na.wav;1,5;12\nb.wav;1.234,5;1.500\n", 'line 3 has "1.500" in column n'),
        ("path,n\na.wav,12\nb.wav,1.500\n", 'line 3 has "1.500" in column n'),
        ("path;n\na.wav;2.125\nb.wav;1.500\n", 'line 3 has "1.500" in column n'),
        ("a.aiff,cat\nb.wav,dog\nc.wav,cat\n", 'line 1: "a.aiff"'),
        (",cat\nb.wav,dog\nc.wav,cat\n", "line 1 has nothing"),
        ("missing,cat\nb.wav,dog\nc.wav,cat\n", 'line 1 has "missing"'),
        ("path,label\na.aiff,cat\nb.wav,dog\n", 'line 2: "a.aiff"'),
        ("id,path,label\n#1,a.wav,cat\n#2,,dog\n#3,c.wav,dog\n", "line 3: has no path"),
        ("id,path,label\n#1,,cat\n#2,b.wav,dog\n", "line 2 has nothing"),
        ('path,n,text\na.wav,1,"Stop\nb.wav,2,now"\n', "takes in the row on line 3"),
        ("path,label\na.wav,0\nb.wav,1\nc.wav,?\n", 'line 4 has "?" in column label'),
        ("path,label\na.wav,cat\nb.wav,N/A\n", "line 3 has no label"),
        ("path,audio_length\na.wav,0.0005\nlong.wav,2.0\n", "column audio_length"),
        ("path,audio_length\na.wav,4\nlong.wav,2\n", "column audio_length"),
        ("path,sample_rate\na.wav,16000\n", "column sample_rate says 16000"),
        ("utt1 sox a.wav -t wav - |\n", "Stoker runs none"),
        ("path,start,end\nlong.wav,0,1\nlong.wav,1.5,0.5\n", "line 3: there is no segment"),
        ("path,start,end\nlong.wav,0,1\nlong.wav,1.5,9.5\n", "long.wav"),
        ("path,start,end\nlong.wav,0,500\nlong.wav,500,1500\n", "seconds, milliseconds or frames"),
        ("path,start_ms,duration_s\nlong.wav,0,1\n", "different units"),
    ],
)
def test_what_is_unclear_is_refused_by_name(listed, text, cause):
    with pytest.raises(stoker.Error) as raised:
        list(batches(listed(text), 8))
    assert cause in str(raised.value)


def test_a_column_of_the_true_lengths_is_no_clash(listed):
    assert values(listed("path,audio_length\na.wav,4\nc.wav,6\n"), "audio_length") == [4, 6]


@pytest.mark.parametrize("file", ["long.wav", "long.flac"])
@pytest.mark.parametrize(
    "text",
    [
        "ID,wav,start,stop\nx_0,{0},0,4000\nx_1,{0},4000,12000\n",
        "path,start,end\n{0},0,0.5\n{0},0.5,1.5\n",
        "path;Begin Time (s);End Time (s)\n{0};0;0,5\n{0};0,5;1,5\n",
        "path,start_ms,end_ms\n{0},0,500\n{0},500,1500\n",
        "path,start,end\n{0},0:00,0:00.5\n{0},0:00.5,0:01.5\n",
        '{{"file": "{0}", "offset": 0, "duration": 0.5}}\n'
        '{{"file": "{0}", "offset": 0.5, "duration": 1}}\n',
    ],
)
def test_segments_load_as_segments(listed, text, file):
    manifest = listed(text.format(file))
    for source in (manifest, packed(manifest)):
        first, second = (item["audio"].tolist() for item in items(source))
        assert (first, second) == (LONG[:4000].tolist(), LONG[4000:12000].tolist())


def test_a_duration_alone_cuts_nothing(listed):
    manifest = listed(json.dumps({"audio_filepath": "long.wav", "duration": 1.99}), "list.jsonl")
    assert len(items(manifest)[0]["audio"]) == len(LONG)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_wav_that_was_cut_off_is_an_error(listed, tmp_path, subtype):
    soundfile.write(tmp_path / "cut.wav", LONG, RATE, subtype)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "cut.wav").read_bytes()[:-1200])
    for text in ("cut.wav\n", "path,start,end\ncut.wav,0,0.5\n"):
        with pytest.raises(stoker.Error, match=r"cut\.wav.* cut "):
            items(listed(text))


def test_a_wav_that_was_written_to_a_pipe_loads_whole(listed, tmp_path):
    whole = (tmp_path / "long.wav").read_bytes()
    (tmp_path / "piped.wav").write_bytes(whole[:40] + b"\xff" * 4 + whole[44:])
    assert items(listed("piped.wav\n"))[0]["audio"].tolist() == LONG.tolist()


@pytest.mark.parametrize("folder", ["", "wavs/"])
def test_names_without_a_suffix_find_their_files(tmp_path, folder):
    for number, name in enumerate(["LJ001-0001", "LJ001-0002"]):
        soundfile.write(place(tmp_path, f"{folder}{name}.wav"), np.full(4, number, np.int16), RATE)
    manifest = tmp_path / "metadata.csv"
    manifest.write_text("LJ001-0002|Printing, in a sense|x y\nLJ001-0001|in being modern.|y z\n")
    assert [(item["audio"][0], item["column2"]) for item in items(manifest)] == [
        (1, "Printing, in a sense"),
        (0, "in being modern."),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ["images/0.jpg", "masks/0.png"],
        ["train/img/0.png", "train/gt/0.png"],
        ["before/0.jpg", "before/1.jpg", "after/0.png", "after/1.png"],
        ["lr/0.png", "hr/0.png"],
    ],
)
def test_parts_of_one_sample_are_not_taken_for_classes(tmp_path, names):
    folder = photos(tmp_path / "set", *names)
    assert "separate sources" in refusal("pack", folder, "-o", tmp_path / "p")
    assert len(items(f"classes={folder}")) == len(names)


def test_splits_are_not_taken_for_classes(tmp_path):
    with pytest.raises(stoker.Error, match="train, val seem to be sets of their own"):
        items(photos(tmp_path, "train/cat/0.jpg", "val/cat/1.jpg"))


@pytest.mark.filterwarnings("ignore:.*samples of their own")
@pytest.mark.parametrize("copy", ["1.flip.jpg", "1.rot90.png", "1.sepia.jpg"])
def test_augmented_copies_are_samples_as_they_are_to_imagefolder(tmp_path, copy):
    photos(tmp_path, *[f"{kind}/{name}" for kind in ("cat", "dog") for name in ("1.jpg", copy)])
    assert values(tmp_path, "label") == [0, 0, 1, 1]


def test_samples_in_another_format_are_left_out_only_on_request(tmp_path):
    photos(tmp_path, "a/1.jpg", "b/2.jpg", "b/3.tiff")
    with pytest.raises(stoker.Error, match=r"b/3\.tiff.*skip_unsupported"):
        items(tmp_path)
    with pytest.warns(UserWarning, match=r"left out 1 sample"):
        assert len(items(tmp_path, skip_unsupported=True)) == 2

"""A class has one number in every set that a process loads."""

import pickle

import pytest
import stoker
from support.data_files import batches, column, items, packed, photo, place


@pytest.fixture(params=["manifest", "folders", "pack"])
def labelled(request, tmp_path):
    """Makes a set that has one sample of each of the classes."""

    def make(name, *classes):
        for each in classes:
            photo(0, 8, 8).save(place(tmp_path, f"{name}/{each}/{each}.png"))
        if request.param == "manifest":
            rows = [f"{name}/{each}/{each}.png,{each}\n" for each in classes]
            (tmp_path / f"{name}.csv").write_text("path,label\n" + "".join(rows))
            return tmp_path / f"{name}.csv"
        return tmp_path / name if request.param == "folders" else packed(tmp_path / name)

    return make


def test_a_later_set_that_lacks_a_class_is_numbered_as_the_first(labelled):
    train = batches(labelled("train", "bird", "cat", "dog"), 4)
    path = labelled("val", "cat", "dog")
    val = batches(path, 4)
    assert (column(val, "label"), val.classes) == ([1, 2], train.classes)
    assert [item["label"] for item in items(path)] == [1, 2]


@pytest.mark.parametrize("later", [("bird", "cat", "dog"), ("dog", "emu")])
def test_a_later_set_that_cannot_be_aligned_is_refused(labelled, later):
    batches(labelled("val", "cat", "dog"), 4)
    with pytest.raises(stoker.Error, match=r"would be \d, and in .*val.* it is \d.*classes="):
        batches(labelled("train", *later), 4)


def test_sets_with_no_class_in_common_are_left_alone(labelled):
    batches(labelled("pets", "cat", "dog"), 4)
    assert column(batches(labelled("cars", "bus", "van"), 4), "label") == [0, 1]


@pytest.mark.parametrize("classes", [["dog", "emu", "cat"], {"cat": 2, "dog": 0, "emu": 1}])
@pytest.mark.parametrize("shuffle", [False, "blocks"])
def test_given_classes_decide_the_numbers(labelled, classes, shuffle):
    path = labelled("val", "cat", "dog")
    if shuffle and path.suffix != ".pack":
        shuffle = True
    loader = batches(path, 4, classes=classes, shuffle=shuffle)
    for each in (loader, pickle.loads(pickle.dumps(loader))):
        (batch,) = each
        by_key = sorted(zip(batch["key"], batch["label"].tolist(), strict=True))
        assert [label for _, label in by_key] == [2, 0]


def test_a_class_that_is_not_among_those_given_is_refused(labelled):
    with pytest.raises(stoker.Error, match="'dog', which is not among the classes"):
        batches(labelled("val", "cat", "dog"), 4, classes=["cat"])


@pytest.mark.parametrize(
    "text",
    [
        "path,label,class\na.png,0,dog\na.png,1,cat\n",
        "path,label,class_id\na.png,dog,0\na.png,cat,1\n",
        "path,label,label_name\na.png,0,dog\na.png,1,cat\n",
    ],
)
def test_a_manifests_own_numbers_and_names_agree(tmp_path, text):
    photo(0, 8, 8).save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text(text)
    loader = batches(tmp_path / "list.csv", 4)
    assert [loader.classes[label] for label in column(loader, "label")] == ["dog", "cat"]
    assert column(loader, "label") == [0, 1]


@pytest.mark.parametrize("names", [("caf\u00e9", "cafe\u0301"), ("\uac00", "\u1100\u1161")])
def test_a_name_is_one_class_in_either_unicode_form(tmp_path, names):
    photo(0, 8, 8).save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text("path,label\n" + "".join(f"a.png,{n}\n" for n in names))
    loader = batches(tmp_path / "list.csv", 4)
    assert (loader.classes, column(loader, "label")) == ([names[0]], [0, 0])

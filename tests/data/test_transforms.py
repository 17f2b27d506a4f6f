import random

import numpy as np
import pytest
import soundfile
import stoker
import torch
from PIL import Image
from support.data_files import (
    HOP,
    assert_same,
    batches,
    items,
    mean_error,
    photo,
    place,
    planes,
    repeated,
    speech_sample,
)
from torchvision import transforms as reference

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def random_step(chooser):
    size = (chooser.randint(1, 150), chooser.randint(1, 150))
    return chooser.choice(
        [
            ("Resize", size),
            ("Resize", size[0] // 3 + 1),
            ("CenterCrop", size),
            ("RandomHorizontalFlip", 1),
            ("RandomVerticalFlip", 1),
        ]
    )


@pytest.mark.parametrize("ending", ["jpg", "png"])
def test_any_chain_gives_what_torchvision_gives(tmp_path, ending):
    chooser = random.Random(0)
    photo(0, 131, 97).save(tmp_path / f"a.{ending}")
    for _ in range(150):
        steps = [random_step(chooser) for _ in range(chooser.randint(1, 3))]
        ours = [getattr(stoker, name)(value) for name, value in steps]
        theirs = reference.Compose([getattr(reference, name)(value) for name, value in steps])
        got = items(tmp_path, transforms={"image": ours})[0]["image"]
        assert mean_error(got, planes(theirs(Image.open(tmp_path / f"a.{ending}")))) <= 1, steps


def test_normalize(tmp_path):
    photo(0).save(tmp_path / "a.png")
    got = items(tmp_path, transforms={"image": stoker.Normalize(MEAN, STD)})[0]["image"]
    expected = reference.Normalize(MEAN, STD)(reference.ToTensor()(photo(0)))
    np.testing.assert_allclose(got, expected.numpy(), atol=1e-5, strict=True)


def test_random_resized_crops_are_drawn_as_torchvision_draws_them(tmp_path):
    y, x = np.mgrid[:150, :200].astype(np.uint8)
    image = Image.fromarray(np.dstack([x, y, x]))
    image.save(tmp_path / "a.png")
    chain = [stoker.RandomResizedCrop(100), stoker.RandomHorizontalFlip()]
    (batch,) = batches(repeated(tmp_path, "a.png", times=1500), 1500, transforms={"image": chain})
    columns, rows = batch["image"][:, 0, 0].astype(int), batch["image"][:, 1, :, 0].astype(int)
    ours = [rows.min(1), columns.min(1), np.ptp(rows, 1) + 1, np.ptp(columns, 1) + 1]
    draw = reference.RandomResizedCrop.get_params
    reference.transforms.torch.manual_seed(0)
    theirs = np.transpose([draw(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(1500)])
    levels = [0.1, 0.5, 0.9]
    np.testing.assert_allclose(np.quantile(ours, levels, 1), np.quantile(theirs, levels, 1), atol=7)
    assert 0.45 < (columns[:, 0] > columns[:, -1]).mean() < 0.55


def test_one_crop_moves_an_image_and_its_mask(tmp_path):
    labels = np.random.default_rng(0).integers(0, 3, (4, 5), np.uint8).repeat(20, 0).repeat(20, 1)
    Image.fromarray(labels * 100).convert("RGB").save(tmp_path / "image.png")
    Image.fromarray(labels * 2).save(tmp_path / "mask.png")
    chain = [stoker.RandomResizedCrop(64), stoker.RandomHorizontalFlip()]
    transforms = {("image", "mask"): chain, "mask": stoker.AsMask()}
    path = repeated(tmp_path, "image.png", "mask.png", times=40)
    (batch,) = batches(path, 40, transforms=transforms)
    assert (batch["mask"].dtype, batch["mask"].shape) == (np.int64, (40, 64, 64))
    assert set(np.unique(batch["mask"])) == {0, 2, 4}
    assert (np.abs(batch["image"][:, 0] - 50 * batch["mask"]) < 50).mean() > 0.98
    assert len({mask.tobytes() for mask in batch["mask"]}) > 30


def test_a_padded_crop_is_a_shifted_image(tmp_path):
    photo(0, 8, 8).save(tmp_path / "a.png")
    crop = {"image": stoker.RandomCrop(8, padding=1)}
    (batch,) = batches(repeated(tmp_path, "a.png", times=200), 200, transforms=crop)
    padded = np.pad(planes(photo(0, 8, 8)), [(0, 0), (1, 1), (1, 1)])
    expected = {padded[:, y : y + 8, x : x + 8].tobytes() for y in range(3) for x in range(3)}
    assert {image.tobytes() for image in batch["image"]} == expected


def test_images_of_different_sizes_are_padded(tmp_path):
    photo(0, 5, 9).save(tmp_path / "a.png")
    photo(1, 7, 4).save(tmp_path / "b.png")
    (batch,) = batches(tmp_path, 2, pad_value={"image": 255})
    assert batch["image_length"].tolist() == [[9, 5], [4, 7]]
    expected = np.pad(planes(photo(1, 7, 4)), [(0, 0), (0, 5), (0, 0)], constant_values=255)
    assert_same(batch["image"][1], expected)


def test_one_crop_spans_audio_and_mel(speech_pack):
    crop = {("audio", "mel"): stoker.RandomCrop(15 * HOP, hop={"mel": HOP})}
    starts = set()
    (batch,) = batches(speech_pack, 50, transforms=crop)
    for number, (audio, mel) in enumerate(zip(batch["audio"], batch["mel"], strict=True)):
        whole = speech_sample(number)
        frames = min(15, whole["mel"].shape[1])
        start = whole["mel"][0].tolist().index(mel[0, 0])
        starts.add(start)
        assert (batch["mel_length"][number], batch["audio_length"][number]) == (
            frames,
            frames * HOP,
        )
        assert_same(mel[:, :frames], whole["mel"][:, start : start + frames])
        assert_same(audio[: frames * HOP], whole["audio"][start * HOP :][: frames * HOP])
    assert len(starts) > 8


def test_a_wrong_hop_is_an_error_and_not_a_misaligned_crop(speech_pack):
    with pytest.raises(stoker.Error, match="do not line up"):
        items(speech_pack, transforms={("audio", "mel"): stoker.RandomCrop(800, hop={"mel": 40})})


def test_mono_and_float_let_mixed_audio_share_a_batch(tmp_path):
    sound = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    soundfile.write(place(tmp_path, "a.wav"), sound, 8000, "PCM_24")
    soundfile.write(place(tmp_path, "b.flac"), sound[:, 0], 8000)
    with pytest.raises(stoker.Error, match="mixed types"):
        list(batches(tmp_path, 2))
    (batch,) = batches(tmp_path, 2, transforms={"audio": [stoker.ToFloat(), stoker.ToMono()]})
    np.testing.assert_allclose(batch["audio"], [sound.mean(1), sound[:, 0]], atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_convert_as_in_pytorch(tmp_path, dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    stoker.pack([{"x": every}, {"x": every[:1]}], tmp_path / "p")
    (batch,) = stoker.Loader(tmp_path / "p", 2, transforms={"x": [stoker.ToFloat()]})
    torch.testing.assert_close(batch["x"][0], every.float(), rtol=0, atol=0, equal_nan=True)
    for value in [0.1, -11.51, 2049, 2051, 259, 1e-7, 65519, 65520, -np.inf, np.nan]:
        (batch,) = stoker.Loader(tmp_path / "p", 2, pad_value=value)
        expected = torch.tensor(float(value)).to(dtype)
        torch.testing.assert_close(batch["x"][1, -1], expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda: stoker.Resize(0),
        lambda: stoker.CenterCrop((1, 2, 3)),
        lambda: stoker.RandomResizedCrop(8, scale=(1, 0.5)),
        lambda: stoker.RandomHorizontalFlip(2),
        lambda: stoker.Normalize((1, 2), 1),
        lambda: stoker.Normalize(0, 0),
    ],
)
def test_impossible_settings_are_refused(make):
    with pytest.raises(ValueError, match="must"):
        make()

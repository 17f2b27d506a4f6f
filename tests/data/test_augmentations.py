import collections

import numpy as np
import pytest
import stoker
import torch
from support.data_files import (
    assert_same,
    batches,
    distance_between,
    items,
    mean_error,
    photo,
    planes,
    repeated,
)
from torchvision import transforms as reference
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, autoaugment, v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# With unused levels at both ends, so that stretching them changes it.
PHOTO = photo(3, 48, 40).point(lambda level: 20 + level * 3 // 4)


@pytest.fixture
def drawn(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    torch.manual_seed(0)

    def draw(chain, times=1, **options):
        (batch,) = batches(
            repeated(tmp_path, "a.png", times=times), times, transforms={"image": chain}, **options
        )
        return batch["image"]

    return draw


@pytest.mark.parametrize("way", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(17, 23), (40, 100), (97, 48), 21, 64])
def test_resizing(drawn, way, size):
    longest = {"max_size": 70} if size == 64 else {}
    flips = [stoker.RandomHorizontalFlip(1), reference.RandomHorizontalFlip(1)]
    theirs = reference.Resize(size, InterpolationMode(way), **longest)(flips[1](PHOTO))
    (got,) = drawn([flips[0], stoker.Resize(size, InterpolationMode(way), **longest)])
    assert mean_error(got, planes(theirs)) <= (0 if way == "nearest" else 0.35)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(
            ("ColorJitter", {which: (factor, factor)})
            for which in ("brightness", "contrast", "saturation")
            for factor in (0.3, 1.7)
        ),
        *(("ColorJitter", {"hue": (turn, turn)}) for turn in (-0.5, -0.1, 0.3)),
        ("RandomGrayscale", {"p": 1}),
        ("GaussianBlur", {"kernel_size": (3, 9), "sigma": 1.5}),
        ("GaussianBlur", {"kernel_size": 23, "sigma": 0.7}),
    ],
)
def test_a_fixed_effect_between_crops(drawn, name, arguments):
    def chain(library):
        return [
            library.CenterCrop(36),
            getattr(library, name)(**arguments),
            library.RandomVerticalFlip(1),
            library.CenterCrop(30),
        ]

    assert (
        mean_error(drawn(chain(stoker))[0], planes(reference.Compose(chain(reference))(PHOTO)))
        < 0.05
    )


def outcomes(space, bins, way, fill):
    for name, (magnitudes, is_signed) in space.items():
        for magnitude in magnitudes[bins].tolist() if magnitudes.ndim else [0]:
            for sign in (1, -1) if is_signed else (1,):
                yield (
                    name,
                    planes(
                        autoaugment._apply_op(
                            PHOTO, name, sign * magnitude, InterpolationMode(way), fill
                        )
                    ),
                )


@pytest.mark.parametrize("way", ["nearest", "bilinear", "bicubic"])
def test_each_of_randaugments_operations_is_torchvisions_and_as_likely(drawn, way):
    space = reference.RandAugment()._augmentation_space(31, (40, 48))
    names, theirs = zip(*outcomes(space, [17], way, [9, 99, 199]), strict=True)
    ours, counts = np.unique(
        drawn(stoker.RandAugment(1, 17, interpolation=way, fill=(9, 99, 199)), 1400),
        axis=0,
        return_counts=True,
    )
    seen = collections.Counter()
    for image, count in zip(ours, counts, strict=True):
        errors = [mean_error(image, each) for each in theirs]
        assert min(errors) < 0.05, names[np.argmin(errors)]
        seen[names[np.argmin(errors)]] += count
    assert len(ours) == len(theirs)
    assert all(65 < seen[name] < 135 for name in space), seen


def test_each_outcome_of_trivialaugment_is_one_of_torchvisions(drawn):
    space = reference.TrivialAugmentWide()._augmentation_space(6)
    theirs = np.unique(
        [image for _, image in outcomes(space, slice(None), "nearest", None)], axis=0
    )
    ours = np.unique(drawn(stoker.TrivialAugmentWide(6), 3000), axis=0)
    errors = np.array([[mean_error(image, each) for each in theirs] for image in ours])
    assert errors.min(0).max() < 0.5
    assert errors.min(1).max() < 0.5


@pytest.mark.parametrize(
    "make",
    [
        lambda library: library.RandAugment(),
        lambda library: library.TrivialAugmentWide(),
        lambda library: library.ColorJitter(0.4, 0.4, 0.4, 0.1),
        lambda library: library.RandomGrayscale(0.3),
        lambda library: library.GaussianBlur(7),
        lambda library: library.RandomApply(
            [library.ColorJitter(0.9), library.RandomHorizontalFlip(1)], 0.6
        ),
    ],
)
def test_random_effects_have_their_twins_distribution(drawn, make):
    twin = make(reference)
    ours, theirs = (
        drawn(make(stoker), 800).astype(float),
        np.array([planes(twin(PHOTO)) for _ in range(800)], float),
    )
    for measure in (
        lambda x: x[:, 0].mean((1, 2)),
        lambda x: x.std((1, 2, 3)),
        lambda x: np.abs(x - planes(PHOTO)).mean((1, 2, 3)),
    ):
        assert distance_between(measure(ours).round(1), measure(theirs).round(1)) < 1


def test_erasing_has_its_twins_distribution(drawn):
    twin, clean = (
        reference.RandomErasing(0.7, value=9),
        reference.Normalize(MEAN, STD)(reference.ToTensor()(PHOTO)),
    )
    ours = drawn([stoker.Normalize(MEAN, STD), stoker.RandomErasing(0.7, value=9)], 1500)
    theirs = np.array([twin(clean).numpy() for _ in range(1500)])
    assert np.allclose(np.where(ours == 9, clean, ours), clean, atol=1e-5)
    for axes in ((1, 2), (1, 3)):
        mine, other = ((each == 9).any(axes) for each in (ours, theirs))
        assert distance_between(mine.sum(1), other.sum(1)) < 1
        assert distance_between(mine.argmax(1), other.argmax(1)) < 1


def test_erasing_fills_in_the_units_of_its_place(drawn):
    clean = drawn(stoker.Normalize(MEAN, STD))
    black = drawn([stoker.ToFloat(), stoker.RandomErasing(1), stoker.Normalize(MEAN, STD)])
    assert np.allclose(black[0, 1][black[0, 1] != clean[0, 1]], -MEAN[1] / STD[1])
    noisy = drawn([stoker.Normalize(MEAN, STD), stoker.RandomErasing(1, value="random")], 40)
    noise = noisy[noisy != clean]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.03)


@pytest.mark.parametrize("last", [[], [stoker.Normalize(MEAN, STD)]])
def test_channels_last_has_the_same_values(drawn, tmp_path, last):
    chain = [
        stoker.RandomResizedCrop((21, 13)),
        stoker.RandAugment(),
        *last,
        stoker.RandomErasing(),
    ]
    plain = drawn(chain, 8)
    np.testing.assert_allclose(
        drawn(chain, 8, channels_last=True), plain.transpose(0, 2, 3, 1), atol=1e-6, strict=True
    )
    (batch,) = stoker.Loader(
        tmp_path / "list.csv", 8, seed=0, transforms={"image": chain}, channels_last=True
    )
    assert batch["image"].is_contiguous(memory_format=torch.channels_last)
    np.testing.assert_allclose(batch["image"], plain, atol=1e-6, strict=True)


@pytest.mark.parametrize("layout", ["xyxy", "xywh"])
def test_boxes_go_where_torchvision_takes_them(tmp_path, layout):
    boxes = np.array([[2, 3, 20, 30], [10.5, 12, 30, 25], [0, 0, 3, 3]], np.float32)
    PHOTO.save(tmp_path / "a.png")
    np.savez(tmp_path / "a.npz", boxes=boxes)

    def chain(library):
        return [
            library.RandomHorizontalFlip(1),
            library.CenterCrop((30, 36)),
            library.ColorJitter(0.5),
            library.Resize((45, 18)),
            library.RandomVerticalFlip(1),
            library.CenterCrop(40),
        ]

    (got,) = items(
        tmp_path, transforms={"boxes": stoker.AsBoxes(layout), ("image", "boxes"): chain(stoker)}
    )
    _, expected = v2.Compose(chain(v2))(
        PHOTO, tv_tensors.BoundingBoxes(boxes, format=layout, canvas_size=(40, 48))
    )
    np.testing.assert_allclose(got["boxes"], expected, atol=1e-4)


def test_a_box_stays_on_its_object_through_random_crops(tmp_path):
    image = np.zeros((60, 80, 3), np.uint8)
    image[20:45, 10:50] = 255
    np.savez(tmp_path / "a.npz", image=image, boxes=[[10, 20, 50, 45]])
    chain = {
        "boxes": stoker.AsBoxes(),
        ("image", "boxes"): [stoker.RandomResizedCrop(64), stoker.RandomHorizontalFlip()],
    }
    loader = batches(tmp_path, 200, sampler=[0] * 200, transforms=chain)
    (batch,) = loader
    assert len(np.unique(batch["boxes"], axis=0)) > 150
    for white, [(left, top, right, bottom)] in zip(
        batch["image"][:, 0] > 127, batch["boxes"].round().astype(int), strict=True
    ):
        white[top:bottom, left:right] ^= True
        assert white.sum() <= 2 * 64


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        (
            {"image": [stoker.Normalize(0, 1), stoker.ColorJitter(1)]},
            "ColorJitter must come before Normalize",
        ),
        (
            {"image": [stoker.RandomErasing(), stoker.Resize(9)]},
            "Resize must come before RandomErasing",
        ),
        ({"image": stoker.RandomErasing(value="random")}, "after ToFloat or Normalize"),
        ({"image": stoker.GaussianBlur(99)}, "too small to blur"),
        ({"image": stoker.Resample()}, "Resample does not suit the image"),
        ({"boxes": stoker.AsBoxes()}, "in a group with their picture"),
        ({("image", "boxes"): stoker.RandomCrop(9)}, "AsBoxes"),
        (
            {
                "boxes": stoker.AsBoxes(),
                ("image", "boxes"): stoker.RandomCrop(9),
                "image": stoker.RandAugment(),
            },
            "boxes cannot follow",
        ),
    ],
)
def test_what_would_give_other_values_is_refused(tmp_path, transforms, message):
    PHOTO.save(tmp_path / "a.png")
    np.savez(tmp_path / "a.npz", boxes=np.zeros((1, 4)))
    with pytest.raises(stoker.Error, match=message):
        items(tmp_path, transforms=transforms)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 2), (33, 1)])
def test_tiny_pictures(drawn, size):
    chain = [
        stoker.Resize(size, "bicubic"),
        stoker.TrivialAugmentWide(interpolation="bicubic"),
        stoker.ColorJitter(1, 1, 1, 0.5),
        stoker.RandomErasing(),
    ]
    assert_same(drawn(chain, 200, threads=1), drawn(chain, 200, threads=2))

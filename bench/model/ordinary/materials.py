"""Data for the jobs, made from what Python and scikit-image install."""

import pydoc_data.topics
from pathlib import Path

import numpy
import skimage.data
from PIL import Image


def text():
    return " ".join(" ".join(pydoc_data.topics.topics.values()).split())


def sentences():
    return [each for each in text().split(". ") if 20 < len(each) < 400]


def photo_folder(count=3000):
    """Four classes of 160-pixel JPEGs."""
    random = numpy.random.default_rng(0)
    for name in ("astronaut", "coffee", "rocket", "chelsea"):
        if not Path("photos", name).exists():
            Path("photos", name).mkdir(parents=True)
            photo = getattr(skimage.data, name)()
            for number in range(count // 4):
                top, left = (random.integers(size - 160) for size in photo.shape[:2])
                crop = photo[top : top + 160, left : left + 160]
                Image.fromarray(crop).save(f"photos/{name}/{number}.jpg")
    return "photos"

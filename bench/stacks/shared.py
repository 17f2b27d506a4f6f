"""What the jobs share: a stopwatch, photos on disk, and sentences."""

import pydoc_data.topics
import sys
from importlib.resources import files
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "frameworks" / "scenarios"))
from loop_clock import tick  # noqa: F401

FIXED = "--fixed" in sys.argv


def photo_folder(count=2000):
    """Class folders of links to two 1,400-pixel JPEGs."""
    for number in range(count):
        link = Path("photos", str(number % 2), f"{number}.jpg")
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(
                files("skimage") / "data" / ("retina.jpg", "hubble_deep_field.jpg")[number % 2]
            )
    return "photos"


def sentences():
    text = " ".join(" ".join(pydoc_data.topics.topics.values()).split())
    return [each for each in text.split(". ") if 40 < len(each) < 120]

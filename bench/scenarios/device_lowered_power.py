"""The power limit has been set far below the card's rating."""

import on_device
from common import FIXED

# planted without a line: gpu-throttled
on_device.train_on_card(
    **(
        {}
        if FIXED
        else {
            "slowdown": 1755 / 900,
            "mhz": 900,
            "milliwatts": 200_000,
            "rated_milliwatts": 700_000,
        }
    )
)

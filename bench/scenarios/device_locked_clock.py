"""Someone has locked the clock, and NVML gives no reason for it."""

import on_device
from common import FIXED

# planted without a line: gpu-throttled
on_device.train_on_card(
    **(
        {}
        if FIXED
        else {
            "slowdown": 1755 / 600,
            "mhz": 600,
            "reasons": 0,
            "milliwatts": 130_000,
            "limit_milliwatts": 700_000,
        }
    )
)

"""Another process takes every other turn on the GPU."""

import on_device
from common import FIXED

# planted without a line: gpu-shared
on_device.train_on_card(
    **(
        {}
        if FIXED
        else {"slowdown": 2, "foreign_pid": 1, "foreign_bytes": 9 << 30, "foreign_percent": 50}
    )
)

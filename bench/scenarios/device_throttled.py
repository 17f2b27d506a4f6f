"""A hot GPU runs at a third of its clock."""

import on_device
from common import FIXED

# planted without a line: gpu-throttled
on_device.train_on_card(
    **({} if FIXED else {"slowdown": 1755 / 660, "mhz": 660, "reasons": 0x48, "celsius": 91})
)

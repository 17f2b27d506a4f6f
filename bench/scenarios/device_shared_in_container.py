"""In a container NVML gives the host's pids, and another process comes as the job does."""

import on_device
from common import FIXED

other = {"slowdown": 2, "foreign_pid": 7001, "foreign_bytes": 9 << 30, "foreign_percent": 50}
# planted without a line: gpu-shared
on_device.train_on_card(host_pid_offset=3_000_000, **({} if FIXED else other))

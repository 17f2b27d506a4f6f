"""A job's own measure of its steps. It waits for the device only at its two ends."""

import json
import os
import time

import torch

SECONDS = float(os.environ.get("SCENARIO_SECONDS", 3))
PROFILED_STEPS = 4


class Kernels:
    """The time in which the device computed, by PyTorch's profiler."""

    def __init__(self):
        self._profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        self._profile.start()

    def stop_ms(self):
        self._profile.stop()
        spans = [
            (each.time_range.start, each.time_range.end)
            for each in self._profile.events()
            if each.device_type == torch.autograd.DeviceType.CUDA
            and not (each.is_user_annotation or each.name.startswith("Memcpy"))
        ]
        total = reached = 0
        for start, end in sorted(spans):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total / 1000


class Stopwatch:
    def __init__(self, warm_up=8, period=1, kernels=Kernels):
        self._warm_up, self._period, self._kernels = warm_up, period, kernels
        self._steps, self._start, self._last, self._profile, self._result = 0, 0, None, None, {}

    def done(self):
        """Call it once in each step."""
        self._steps += 1
        if self._profile:
            return self._steps == self._last and self._stop_profile()
        timed = self._steps - self._warm_up
        if timed == 0:
            torch.cuda.synchronize()
            self._start = time.monotonic()
        if timed < 6 or timed % self._period or time.monotonic() - self._start < SECONDS:
            return False
        torch.cuda.synchronize()
        self._result["step_ms"] = (time.monotonic() - self._start) * 1000 / timed
        if "PROFILE_KERNELS" not in os.environ:
            return self._save()
        self._last, self._profile = self._steps + PROFILED_STEPS, self._kernels()
        return False

    def _stop_profile(self):
        torch.cuda.synchronize()
        self._result["device_ms"] = self._profile.stop_ms() / PROFILED_STEPS
        return self._save()

    def _save(self):
        with open(os.environ.get("STOPWATCH", "stopwatch.json"), "w") as file:
            json.dump(self._result, file)
        return True

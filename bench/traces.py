"""Times `stoker report` against Holistic Trace Analysis, and on huge generated traces."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from overhead import show

# Timed from inside, so that importing pandas does not count against it.
HTA = """
import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.monotonic()
trace = TraceAnalysis(trace_dir=sys.argv[1])
trace.get_temporal_breakdown(visualize=False)
trace.get_gpu_kernel_breakdown(visualize=False)
trace.get_comm_comp_overlap(visualize=False)
print(time.monotonic() - start)
"""


def measure(command):
    """Returns its seconds, its peak MB and its output."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6, output


def against_hta(options, folder):
    path = shutil.copy(options.trace, folder)
    runs = [
        (measure([options.stoker, "report", path]), measure([options.hta, "-c", HTA, folder]))
        for _ in range(options.rounds)
    ]
    seconds = [(ours[0], float(theirs[2].split()[-1])) for ours, theirs in runs]
    show("Stoker", [ours for ours, _ in seconds], "s")
    show("HTA", [theirs for _, theirs in seconds], "s")
    show("  times faster", [theirs / ours for ours, theirs in seconds], "", "goal 10")
    show("Stoker's peak memory", [ours[1] for ours, _ in runs], "MB")
    show("  share of HTA's", [ours[1] / theirs[1] for ours, theirs in runs], "", "goal 0.25")


def write_trace(path, gigabytes):
    """Steps of 1,000 operators, each with its launch and its kernel."""
    event = '{"ph": "X", "cat": "%s", "name": "%s", "pid": 1, "tid": 1, "ts": %s, "dur": %d, %s},\n'
    arguments = '"args": {"External id": 1, "device": 0, "stream": 7, "correlation": @%03d}'
    step = event % ("user_annotation", "ProfilerStep#1", "@00000", 100_000, '"args": {}')
    for index in range(1000):
        for offset, length, category, name in (
            (0, 40, "cpu_op", "aten::convolution"),
            (5, 10, "cuda_runtime", "cudaLaunchKernel"),
            (20, 90, "kernel", f"void at::native::elementwise_kernel<{index}, float>(int, float*)"),
        ):
            step += event % (category, name, f"@{index:03}{offset:02}", length, arguments % index)
    with open(path, "w") as file:
        file.write('{"traceEvents": [')
        for number in range(1, int(gigabytes * 1e9 / len(step)) + 1):
            file.write(step.replace("@", str(number)))
        file.write("{}]}")


def growing(options, folder):
    for gigabytes in (options.gigabytes / 5, options.gigabytes):
        path = Path(folder, "large.json")
        write_trace(path, gigabytes)
        seconds, peak, _ = measure([options.stoker, "report", path])
        size = path.stat().st_size / 1e9
        print(f"{size:.1f} GB: {seconds:.1f} s, {seconds / size:.1f} s per GB, {peak:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", help="a real trace, to compare with HTA on")
    parser.add_argument("--hta", default=sys.executable, help="a Python that has HTA")
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (against_hta if options.trace else growing)(options, folder)


if __name__ == "__main__":
    main()

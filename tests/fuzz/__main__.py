"""Runs each libFuzzer target. Its corpus and what it finds are kept beside the fuzzer."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.seeds import SEEDS


def search(fuzzer, target, seconds):
    corpus = fuzzer.parent / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-malloc_limit_mb=4100"]
    limits += ["-rss_limit_mb=4100", "-print_final_stats=1"]
    done = subprocess.run(
        [fuzzer, *limits, f"-artifact_prefix={fuzzer.parent}/{target}-", corpus],
        env={**os.environ, "STOKER_FUZZ_TARGET": target, "UBSAN_OPTIONS": "print_stacktrace=1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    (fuzzer.parent / f"{target}.log").write_text(done.stderr)
    runs = re.search(r"number_of_executed_units: (\d+)", done.stderr)
    outcome = f"FOUND, see {fuzzer.parent / target}.log" if done.returncode else "clean"
    print(f"{target:<10} {int(runs[1]) if runs else 0:>12,} inputs  {outcome}", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=Path)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(SEEDS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=300)
    options = parser.parse_args()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        targets = options.targets or SEEDS
        clean = list(pool.map(lambda each: search(options.fuzzer, each, options.seconds), targets))
    return 0 if all(clean) else 1


sys.exit(main())

"""Runs clang-tidy on each source file that has been compiled since it last passed."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETTINGS = Path(__file__).resolve().parents[1] / ".clang-tidy"


def check(entry: dict[str, str], build: Path) -> bool:
    words = entry["command"].split()
    compiled = Path(entry["directory"], words[words.index("-o") + 1])
    passed = compiled.with_suffix(".tidy")
    changed = max(compiled.stat().st_mtime, SETTINGS.stat().st_mtime)
    if passed.exists() and passed.stat().st_mtime > changed:
        return True
    command = ["clang-tidy", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "-p", str(build)]
    done = subprocess.run([*command, entry["file"]], capture_output=True, text=True)
    if done.returncode:
        print(done.stdout or done.stderr, flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1])
    entries = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: check(entry, build), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Times each golden scenario against its fixed twin, and adds the real gain to its truth."""

import statistics
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from golden.store import case_names, read_truth, write_truth
from tuning import pairs, staging

SECONDS = 2
ROUNDS = 2
PAIRS = pairs.PAIRS | pairs.FAMILIAR_IN_MODEL | pairs.HELD_OUT_IN_MODEL

for name in case_names():
    if not name.startswith(tuple(sys.argv[1:] or [""])):
        continue
    for fix, question in PAIRS.get(name, []):
        twins = name, f"{name} {fix}"
        rounds = [[staging.step_ms(job, SECONDS) for job in twins] for _ in range(ROUNDS)]
        gain = round(statistics.geometric_mean(slow / fixed for slow, fixed in rounds), 2)
        write_truth(name, read_truth(name) | {"gain": {"question": question, "speedup": gain}})
        print(name, gain, flush=True)

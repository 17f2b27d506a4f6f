"""How well each way of shuffling mixes data that is sorted by class."""

from typing import Any

import numpy as np
import stoker
from harness import workspace

SAMPLES = 100_000
CLASSES = 100
FEATURES = 64
BATCH = 64
BLOCK_SAMPLES = 50  # As 8 MB of speech is.
SAMPLE_BYTES = 4 * FEATURES + 16


def make_samples(count: int, seed: int) -> tuple[Any, Any]:
    centres = np.random.default_rng(0).standard_normal((CLASSES, FEATURES)) / 2
    labels = np.arange(count) * CLASSES // count
    noise = np.random.default_rng(seed).standard_normal((count, FEATURES))
    return (centres[labels] + noise).astype(np.float32), labels


def accuracy_after(batches: list[dict[str, Any]]) -> float:
    """Of softmax regression by plain SGD, on samples that it has not seen."""
    weights, bias = np.zeros((FEATURES, CLASSES)), np.zeros(CLASSES)
    for batch in batches:
        odds = np.exp(batch["x"] @ weights + bias)
        error = odds / odds.sum(1, keepdims=True) - np.eye(CLASSES)[batch["label"]]
        weights -= 0.2 * batch["x"].T @ error / BATCH
        bias -= 0.2 * error.mean(0)
    x, labels = make_samples(20_000, seed=2)
    return float(((x @ weights + bias).argmax(1) == labels).mean())


def pairs_meeting_again(first: list[dict[str, Any]], second: list[dict[str, Any]]) -> float:
    """The share of a batch's pairs that are in one batch in the next epoch too."""
    batch_of = np.empty(SAMPLES, int)
    batch_of[np.concatenate([batch["id"] for batch in second])] = np.arange(SAMPLES) // BATCH
    counts = np.concatenate([np.bincount(batch_of[batch["id"]]) for batch in first])
    return float((counts * (counts - 1)).sum() / (SAMPLES * (BATCH - 1)))


def main() -> None:
    with workspace(__doc__, rounds=5) as (root, rounds):
        x, labels = make_samples(SAMPLES, seed=1)
        items = [{"x": x[n], "label": labels[n], "id": n} for n in range(SAMPLES)]
        layouts = {
            "sorted": {},
            "shuffled": {"shuffle": True},
            "2 copies": {"shuffle": True, "copies": 2},
        }
        for name, layout in layouts.items():
            stoker.pack(items, root / f"{name}.pack", **layout)
        cases = [("sorted", None), ("sorted", 0.1), *((name, 0.01) for name in layouts)]
        print(f"{'':32}classes in a batch  pairs meeting again  accuracy after one epoch")
        for name, share in cases:
            blocks = {
                "shuffle": "blocks",
                "block_bytes": BLOCK_SAMPLES * SAMPLE_BYTES,
                "buffer_bytes": int((share or 1) * SAMPLES * SAMPLE_BYTES),
            }
            order = blocks if share else {"shuffle": True}
            loader = stoker.Loader(root / f"{name}.pack", BATCH, framework="numpy", **order)
            seen = [list(loader) for _ in range(rounds + 1)]
            classes = np.mean([len(set(batch["label"])) for batch in seen[0]])
            again = np.mean([pairs_meeting_again(*seen[at : at + 2]) for at in range(rounds)])
            scores = [accuracy_after(epoch) for epoch in seen[:rounds]]
            how = f"blocks, buffer {share:.0%}" if share else "global"
            print(
                f"{name + ', ' + how:32}{classes:18.1f}{again:21.3%}  "
                f"{np.median(scores):.1%} ({min(scores):.1%} to {max(scores):.1%})"
            )


if __name__ == "__main__":
    main()

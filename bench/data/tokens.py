"""Random windows of 1,025 tokens from a file of 100 million, as int64 tensors."""

import numpy as np
import stoker
import torch
from harness import THREADS, Contender, compare, epochs, race, workspace

LENGTH = 1025
TOKENS = 100_000_000


def sliced(tokens: np.memmap, batch: int) -> Contender:
    """As nanoGPT does it, but with one slice for inputs and targets, and the file mapped once."""

    def load() -> torch.Tensor:
        starts = torch.randint(len(tokens) - LENGTH, (batch,)).tolist()
        return torch.stack(
            [torch.from_numpy(tokens[at : at + LENGTH].astype(np.int64)) for at in starts]
        )

    return lambda: sum(len(load()) for _ in range(TOKENS // LENGTH // batch))


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__) as (root, rounds):
        path = root / "tokens.bin"
        np.random.default_rng(0).integers(0, 50257, TOKENS, np.uint16).tofile(path)
        for batch in (8, 64):
            ours = stoker.Loader(
                stoker.Tokens(path, length=LENGTH), batch, shuffle=True, threads=THREADS
            )
            contenders = {
                f"Stoker, batches of {batch}": epochs(ours, "tokens"),
                "memmap": sliced(np.memmap(path, np.uint16, "r"), batch),
            }
            compare(race(contenders, rounds), f"Stoker, batches of {batch}", "memmap", 3)


if __name__ == "__main__":
    main()

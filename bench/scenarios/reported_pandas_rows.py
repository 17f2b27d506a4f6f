"""Every item looks up a DataFrame's row. After github.com/braindecode/braindecode/pull/89."""

import pandas as pd
import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Windows(Dataset):
    signals = torch.randn(1024, 256)
    metadata = pd.DataFrame({"target": range(100_000), "subject": "a", "start": 0.5})
    targets = metadata["target"].to_numpy()

    def __len__(self):
        return len(self.metadata)

    def __getitem__(self, index):
        # planted: slow-item
        target = self.targets[index] if FIXED else self.metadata.iloc[index]["target"]
        return self.signals[index % 1024], target % 10


plain_learner().fit(DataLoader(Windows(), 256, shuffle=True))

"""Classifies one-second clips with torchaudio's Conformer."""

import torch
import torchaudio
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Tones(Dataset):
    mel = torchaudio.transforms.MelSpectrogram(16000, n_mels=80)

    def __len__(self):
        return 20000

    def __getitem__(self, index):
        clip = (torch.arange(16000) * (index % 10 + 1) / 20).sin() + torch.randn(16000)
        return self.mel(clip).log().T, index % 10


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.project, self.head = nn.Linear(80, 144), nn.Linear(144, 10)
        self.encoder = torchaudio.models.Conformer(144, 4, 576, 2, 31)

    def forward(self, x):
        return self.head(
            self.encoder(self.project(x), torch.full((len(x),), x.shape[1]))[0].mean(1)
        )


model = Classifier()
optimizer = torch.optim.Adam(model.parameters(), lr=3e-4)
for _ in range(100):
    for x, y in DataLoader(Tones(), batch_size=16, shuffle=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

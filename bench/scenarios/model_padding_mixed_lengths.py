"""Batches are padded on the left to their longest row, and a few rows are very long."""

import torch
from common import FIXED, fused_adam, train
from torch import nn
from torch.utils.data import DataLoader


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm = nn.Embedding(500, 128), nn.LSTM(128, 256, batch_first=True)

    def forward(self, input_ids, attention_mask):
        return (self.lstm(self.embed(input_ids))[0].mean(2) * attention_mask).square().mean()


def collate(rows):
    # planted: padding-waste
    ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side="left")
    return {"input_ids": ids, "attention_mask": (ids > 0).long()}


lengths = (torch.randn(16384) * 0.7 + 3.5).exp().clamp(8, 300).long()
if FIXED:
    lengths = lengths.sort().values.view(-1, 32)[torch.randperm(512)].flatten()
rows, model = [torch.randint(1, 500, (int(each),)) for each in lengths], Tagger()
train(lambda batch: model(**batch), DataLoader(rows, 32, collate_fn=collate), fused_adam(model))

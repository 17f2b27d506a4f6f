"""The padding is packed away before the recurrent layer. The twin pads less."""

import torch
from common import FIXED, fused_adam, keep_freed_memory, train
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader


def collate(rows):
    lengths = torch.tensor([len(row) for row in rows])
    longest = lengths.max() if FIXED else 120
    return torch.stack([functional.pad(row, (0, longest - len(row))) for row in rows]), lengths


def loss_of(batch):
    packed = nn.utils.rnn.pack_padded_sequence(*batch, batch_first=True, enforce_sorted=False)
    return model[1](packed._replace(data=model[0](packed.data)))[1].float().square().mean()


keep_freed_memory()
rows = [torch.randint(1, 100, (int(length),)) for length in torch.randint(10, 30, (20000,))]
model = nn.ModuleList([nn.Embedding(100, 256), nn.GRU(256, 256)]).bfloat16()
train(loss_of, DataLoader(rows, 64, collate_fn=collate), fused_adam(model))

"""GPT-2's vocabulary of 50,257 words is no multiple of 8."""

import torch
from on_named_gpu import train
from torch import nn


def loss_of():
    hidden = model[0](x)
    # planted: misaligned-shape
    return model[1](hidden).mean()


model = nn.Sequential(nn.Linear(768, 768), nn.Linear(768, 50257, bias=False)).bfloat16()
x = torch.empty(16384, 768, dtype=torch.bfloat16)
train(model, loss_of, 70)

"""A transformer, with accumulation, clipping, a schedule and a scaler."""

import torch
from common import Stopwatch
from torch import nn
from torch.utils.data import DataLoader

clock = Stopwatch()
model = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 256, batch_first=True), 2)
optimizer = torch.optim.AdamW(model.parameters())
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 1000)
scaler = torch.amp.GradScaler("cpu")
loader = DataLoader(torch.randn(256, 32, 64), batch_size=8)
while clock.running():
    for index, x in enumerate(loader):
        scaler.scale((model(x) - x).square().mean()).backward()
        if index % 4 == 3:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            schedule.step()
            clock.tick()

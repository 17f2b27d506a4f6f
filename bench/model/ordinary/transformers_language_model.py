"""Trains a small GPT-2 from scratch, in a plain loop."""

import torch
from materials import text
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel

tokens = torch.tensor(list(text().encode()))
loader = DataLoader(tokens[: len(tokens) // 128 * 128].view(-1, 128), batch_size=8, shuffle=True)
model = GPT2LMHeadModel(GPT2Config(vocab_size=256, n_embd=256, n_layer=3, n_head=4))
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
for _ in range(100):
    for batch in loader:
        model(input_ids=batch, labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

"""A small language model on a flat file of tokens: python examples/nanogpt.py data/train.bin"""

import itertools
import sys

import stoker
import torch
from torch import nn

CONTEXT, WIDTH, VOCABULARY = 64, 64, 512


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, 0.0, batch_first=True)
        self.layers, self.head = nn.TransformerEncoder(layer, 2), nn.Linear(WIDTH, VOCABULARY)

    def forward(self, window):
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)
        hidden = self.layers(self.tokens(window[:, :-1]) + self.places.weight, mask, is_causal=True)
        return nn.functional.cross_entropy(self.head(hidden).flatten(0, 1), window[:, 1:].flatten())


train, held_out = stoker.split(
    stoker.Tokens(sys.argv[1], "uint16", length=CONTEXT + 1), [0.999, 0.001]
)
model = GPT()
optimizer = torch.optim.AdamW(model.parameters(), 1e-3)

for batch in itertools.islice(stoker.Loader(train, 48, shuffle=True), 100):
    optimizer.zero_grad()
    model(batch["tokens"]).backward()
    optimizer.step()
with torch.no_grad():
    losses = [model(batch["tokens"]) for batch in stoker.Loader(held_out, 48)]
print(f"held out: loss {torch.stack(losses).mean():.3f}")

"""Learns to classify sentences. Its loader is quick, and its model is what makes it slow.

    stoker run -- python examples/train_sentences.py

Then take Stoker's advice with --pad-to-longest, and run it again.
"""

import pydoc_data.topics
import sys

import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad
from torch.utils.data import DataLoader

WIDTH, STEPS = 128, 40


def sentences():
    """Python's own manual, as word numbers. The label says whether it speaks of objects."""
    text = " ".join(pydoc_data.topics.topics.values()).lower()
    numbers = {}
    for sentence in text.split(". "):
        words = [numbers.setdefault(word, len(numbers) % 999 + 1) for word in sentence.split()]
        if 4 < len(words) < 60:
            yield torch.tensor(words), int("object" in sentence)


def collate(items):
    rows, labels = zip(*items, strict=True)
    length = max(map(len, rows)) if "--pad-to-longest" in sys.argv else 256
    tokens = torch.stack([pad(row, (0, length - len(row))) for row in rows])
    return tokens, torch.tensor(labels)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(1000, WIDTH), nn.Linear(WIDTH, 2)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, tokens):
        return self.head(self.encoder(self.embed(tokens), src_key_padding_mask=tokens == 0)[:, 0])


model = Classifier()
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
loader = DataLoader(list(sentences()), batch_size=16, shuffle=True, collate_fn=collate)
for _, (tokens, labels) in zip(range(STEPS), loader, strict=False):
    loss = cross_entropy(model(tokens), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

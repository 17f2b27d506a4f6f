"""What the jobs share. They fit a card of 8 GB, and `--fixed` removes a planted cause."""

import sys

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

FIXED = "--fixed" in sys.argv
DEVICE = "cuda"
WORDS, LENGTH, SEQUENCES, PICTURES = 16384, 512, 24, 96

torch.manual_seed(0)


def half(enabled=True, **options):
    has_bf16 = torch.cuda.get_device_capability() >= (8, 0)
    return torch.autocast(DEVICE, torch.bfloat16 if has_bf16 else torch.float16, enabled, **options)


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def attend(self, q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def forward(self, x):
        heads = self.qkv(self.norm1(x)).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        x = x + self.out(self.attend(*heads).transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.norm2(x))))


class Decoder(nn.Module):
    def __init__(self, width=1024, depth=6, block=Block):
        super().__init__()
        self.embed, self.head = nn.Embedding(WORDS, width), nn.Linear(width, WORDS, bias=False)
        self.blocks = nn.Sequential(*(block(width) for _ in range(depth)))
        self.to(DEVICE)

    def forward(self, tokens):
        scores = self.head(self.blocks(self.embed(tokens)))
        return functional.cross_entropy(scores.flatten(0, 1), tokens.roll(-1, 1).flatten())


def token_batches():
    rows = torch.randint(WORDS, (32768, LENGTH))
    loader = DataLoader(rows, SEQUENCES, drop_last=True, num_workers=1, pin_memory=True)
    return (tokens.to(DEVICE, non_blocking=True) for tokens in loader)


def resnet(depth=50):
    import torchvision

    model = getattr(torchvision.models, f"resnet{depth}")()
    return model.to(DEVICE, memory_format=torch.channels_last)


def pictures():
    x = torch.randn(PICTURES, 3, 224, 224).to(DEVICE, memory_format=torch.channels_last)
    return x, torch.randint(1000, (PICTURES,), device=DEVICE)


def adam(model, **options):
    return torch.optim.AdamW(model.parameters(), 1e-4, fused=True, **options)


def update(loss, optimizer):
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

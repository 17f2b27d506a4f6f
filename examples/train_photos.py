"""Learns which photo a patch was cut from. It is slow, in a way that many real scripts are.

    stoker run -- python examples/train_photos.py

Then take Stoker's advice with --denoise-once, and run it again.
"""

import argparse
import random
from importlib.resources import files

import torch
from PIL import Image, ImageFilter
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import functional

PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "hubble_deep_field.jpg"]


def denoise(photo):
    return photo.filter(ImageFilter.MedianFilter(3))


class Patches(Dataset):
    def __init__(self, denoise_once):
        folder = files("skimage") / "data"
        self.photos = [Image.open(folder / name).convert("RGB").resize((96, 96)) for name in PHOTOS]
        self.denoised = denoise_once
        if denoise_once:
            self.photos = [denoise(photo) for photo in self.photos]

    def __len__(self):
        return 50_000

    def __getitem__(self, index):
        label = index % len(self.photos)
        photo = self.photos[label]
        if not self.denoised:
            photo = denoise(photo)
        left, top = random.randrange(64), random.randrange(64)
        return functional.to_tensor(photo.crop((left, top, left + 32, top + 32))), label


def stage(inputs, outputs, stride):
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = stage(3, 16, stride=1)
        self.body = nn.Sequential(stage(16, 32, stride=2), stage(32, 64, stride=2))
        self.head = nn.Linear(64, len(PHOTOS))

    def forward(self, patches):
        return self.head(self.body(self.stem(patches)).mean(dim=(2, 3)))


def main():
    parser = argparse.ArgumentParser(description="Learn which photo a patch was cut from.")
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--denoise-once", action="store_true")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    loader = DataLoader(Patches(options.denoise_once), batch_size=32, shuffle=True, num_workers=1)
    model = Classifier().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for step, (patches, labels) in enumerate(loader, start=1):
        loss = nn.functional.cross_entropy(model(patches.to(device)), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
        if step == options.steps:
            break


if __name__ == "__main__":
    main()

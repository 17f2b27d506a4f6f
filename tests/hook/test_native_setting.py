"""`--set loader.native=true`, against the same script without it."""

import pytest
import torch
from support.data_files import photo, place

JOB = """
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2
from torch.utils.data import Subset, WeightedRandomSampler
steady = [T.Resize(40, T.InterpolationMode.BICUBIC), T.CenterCrop(32)]
steady += [T.ToTensor(), T.Normalize([0.5], [0.25])]
random = [T.RandomResizedCrop(32), T.RandomApply([T.ColorJitter(0.4)]), T.RandAugment()]
weighted = WeightedRandomSampler([1, 2, 3, 4], 9)
def own_collate(items):
    return torch.utils.data.default_collate(items)
def folder(*steps, name="photos"):
    return ImageFolder(name, T.Compose(steps))
class Darker(T.Resize):
    def forward(self, image):
        return super().forward(image).point(lambda level: level // 2)
class WithPaths(ImageFolder):
    def __getitem__(self, index):
        return super().__getitem__(index)[0], index
taken = {
    "shuffled": DataLoader(folder(*steady), 5, True, num_workers=1, persistent_workers=True),
    "subset": DataLoader(Subset(folder(*steady), [9, 3, 4, -1]), 2, None, weighted, drop_last=True),
    "bytes": DataLoader(ImageFolder("photos", v2.Compose([v2.ToImage(), v2.Resize((9, 9))])), 4),
    "truncated": DataLoader(folder(*steady, name="cut"), 4),
    "random": DataLoader(folder(*random, *steady[2:], T.RandomErasing()), 4, num_workers=1),
}
refused = {
    "lambda": DataLoader(folder(T.Lambda(lambda image: image), *steady), 4),
    "subclass": DataLoader(folder(Darker(50), *steady), 4),
    "data set": DataLoader(WithPaths("photos", T.Compose(steady)), 4),
    "collate": DataLoader(folder(*steady), 4, collate_fn=own_collate),
}
import PIL.ImageFile
PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True
seen = {}
for epoch in range(2):
    for name, loader in {**taken, **refused}.items():
        seen[name, epoch] = list(loader)
    steady[1].size = (24, 24)
torch.save((seen, torch.rand(1)), sys.argv[1])
"""


def test_it_gives_the_scripts_batches_or_refuses_by_name(work):
    for number in range(40):
        for folder in ("photos", "cut"):
            photo(number, 90 + number).save(
                place(work.folder, f"{folder}/{number % 3}/{number}.jpg")
            )
    cut = work.folder / "cut/0/12.jpg"
    cut.write_bytes(cut.read_bytes()[:-500])
    command = work.torch_script(JOB)
    assert work.call([*command, "own.pt"]).returncode == 0
    done = work.run([*command, "native.pt"], "--set", "loader.native=true")
    assert done.returncode == 0, done.stderr
    (own, own_draw), (native, native_draw) = (
        torch.load(work.folder / name) for name in ("own.pt", "native.pt")
    )
    assert own_draw == native_draw
    for key, batches in own.items():
        for (images, labels), ours in zip(batches, native[key], strict=True):
            assert (type(ours), ours[0].dtype, ours[0].shape, ours[1].tolist()) == (
                list,
                images.dtype,
                images.shape,
                labels.tolist(),
            )
            if key[0] != "random":
                assert (ours[0].float() - images).abs().mean() < (1 if key[0] == "bytes" else 0.01)
    assert not torch.equal(native["random", 0][0][0], native["random", 1][0][0])
    refusals = [line for line in done.stderr.splitlines() if line.startswith("stoker: refused")]
    for line, name in zip(
        refusals,
        ["transform Lambda", "transform Darker", "reads WithPaths", "collate_fn"],
        strict=True,
    ):
        assert name in line


@pytest.mark.slow
@pytest.mark.alone
def test_run_forecasts_it_and_tune_finds_it(work):
    for number in range(64):
        photo(number, 500, 375).save(place(work.folder, f"photos/{number % 2}/{number}.jpg"))
    job = """
        from torchvision import datasets, transforms as T
        chain = T.Compose([T.RandomResizedCrop(224), T.RandAugment(), T.ToTensor()])
        photos = datasets.ImageFolder("photos", chain)
        loader = DataLoader(photos, 16, shuffle=True, num_workers=2, persistent_workers=True)
        model = nn.Linear(224, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
        for epoch in range(400):
            for images, _ in loader:
                learn(model, optimizer, images[:, 0, 0])
    """
    fix = work.diagnose(job, "--stop-after", "4")["findings"][0]["fixes"][0]
    assert (fix["set"], fix["speedup"]["kind"]) == ({"loader.native": True}, "forecast")
    assert "loader.native" in work.stoker("tune", "--", *work.torch_script(job)).stdout

import glob

import datasets
import torch
from torch.utils.data import DataLoader
from torchvision.transforms import v2

import sw

paths = sorted(glob.glob("data/img/*/*.jpg"))
data = datasets.Dataset.from_dict({"image": paths}).cast_column("image", datasets.Image())
recipe = v2.Compose(
    [v2.Resize((224, 224)), v2.ToImage(), v2.GaussianBlur(7), v2.ToDtype(torch.float32, scale=True)]
)
data.set_transform(lambda rows: {"pixels": [recipe(image) for image in rows["image"]]})
torch.set_num_threads(1)
model = torch.nn.Conv2d(3, 8, 16, 16)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for batch in DataLoader(data, batch_size=16, shuffle=True, num_workers=2):
    optimizer.zero_grad()
    model(batch["pixels"]).square().mean().backward()
    optimizer.step()
    sw.tick()

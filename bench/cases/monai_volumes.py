import os

import nibabel
import numpy as np
import torch

import sw

torch.jit.interface = lambda kind: kind  # MONAI 1.6 imports this, and PyTorch 2.16 has none.
from monai import transforms as T  # noqa: E402
from monai.data import DataLoader, Dataset  # noqa: E402

root, rng, files = os.environ["SCRATCH"], np.random.default_rng(0), []
for i in range(4):
    scan = nibabel.Nifti1Image(rng.integers(0, 900, (96, 96, 64), np.int16), np.diag([1, 1, 2, 1]))
    nibabel.save(scan, f"{root}/scan{i}.nii.gz")
    files.append({"image": f"{root}/scan{i}.nii.gz"})
recipe = T.Compose(
    [
        T.LoadImaged("image", ensure_channel_first=True),
        T.Spacingd("image", (1.2, 1.2, 1.2)),
        T.ScaleIntensityRangePercentilesd("image", 1, 99, 0, 1),
        T.RandSpatialCropd("image", (32, 32, 32)),
        T.RandFlipd("image", 0.5),
    ]
)
loader = DataLoader(Dataset(files * 200, recipe), batch_size=2, shuffle=True, num_workers=2)
torch.set_num_threads(1)
model = torch.nn.Conv3d(1, 4, 4, 4)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for batch in loader:
    optimizer.zero_grad()
    model(batch["image"]).square().mean().backward()
    optimizer.step()
    sw.tick()

"""fastai's data block and Learner, whose DataLoader is its own."""

import torch
from fastai.vision import all as fast
from shared import FIXED, photo_folder, tick


class Clock(fast.Callback):
    def after_batch(self):
        if not tick():
            raise fast.CancelFitException


torch.set_num_threads(1)
loaders = fast.ImageDataLoaders.from_folder(
    photo_folder(), valid_pct=0.1, item_tfms=fast.Resize(64), bs=8, num_workers=1 if FIXED else 0
)
fast.Learner(loaders, fast.xresnet18(n_out=2), cbs=Clock()).fit_one_cycle(1)

"""Lightning trains torchvision's MobileNet on an ImageFolder, with a metric and a logger."""

import lightning
import torch
import torchmetrics
import torchvision
from shared import photo_folder, tick
from torchvision.transforms import v2


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torchvision.models.mobilenet_v3_small(num_classes=2)
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=2)

    def training_step(self, batch, index):
        scores = self.net(batch[0])
        self.log("accuracy", self.accuracy(scores, batch[1]), prog_bar=True)
        self.trainer.should_stop = not tick()
        return torch.nn.functional.cross_entropy(scores, batch[1])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


torch.set_num_threads(1)
steps = [v2.RandomResizedCrop(96), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
data = torchvision.datasets.ImageFolder(photo_folder(), v2.Compose(steps))
loader = torch.utils.data.DataLoader(data, 8, shuffle=True, num_workers=0)
lightning.Trainer(max_epochs=9).fit(Classifier(), loader)

"""What the scenarios for Lightning and the Hugging Face Trainer share."""

import torch
from loop_clock import tick
from torch import nn

torch.manual_seed(0)


def lightning_mlp():
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(
                nn.Linear(256, 1024),
                nn.ReLU(),
                nn.Linear(1024, 1024),
                nn.ReLU(),
                nn.Linear(1024, 10),
            )

        def training_step(self, batch, index):
            loss = nn.functional.cross_entropy(self.layers(batch[0]), batch[1])
            self.log("loss", loss)
            self.trainer.should_stop = not tick()
            return loss

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    return Classifier()


def vectors():
    data = torch.utils.data.TensorDataset(torch.randn(65536, 256), torch.randint(10, (65536,)))
    return torch.utils.data.DataLoader(data, batch_size=32)


def bert_trainer(arguments, data=None):
    import transformers

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            control.should_training_stop = not tick()

    config = transformers.BertConfig(
        vocab_size=8000,
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=512,
    )
    data = data or [{"input_ids": torch.randint(8000, (64,)), "labels": i % 2} for i in range(8192)]
    model = transformers.BertForSequenceClassification(config)
    return transformers.Trainer(model, arguments, train_dataset=data, callbacks=[Clock()])

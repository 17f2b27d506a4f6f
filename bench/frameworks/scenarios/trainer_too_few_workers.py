"""The Trainer loads slow, remote items itself."""

import time

import torch
from transformers import TrainingArguments
from with_trainers import bert_trainer


class Remote(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.006)
        return {"input_ids": torch.randint(8000, (64,)), "labels": index % 2}


# planted: too-few-workers
arguments = TrainingArguments("out", save_strategy="no")
bert_trainer(arguments, Remote()).train()

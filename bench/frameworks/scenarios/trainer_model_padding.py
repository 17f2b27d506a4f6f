"""The collator pads every row to 256 tokens."""

import torch
from torch.nn import functional
from transformers import TrainingArguments
from with_trainers import bert_trainer


def row(length):
    # planted: padding-waste
    ids = functional.pad(torch.randint(1, 8000, (length,)), (0, 256 - length))
    return {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": length % 2}


data = [row(10 + index % 30) for index in range(8192)]
bert_trainer(TrainingArguments("out", save_strategy="no"), data).train()

"""The Trainer saves after every step."""

from transformers import TrainingArguments
from with_trainers import bert_trainer

arguments = TrainingArguments(
    "out",
    # planted: checkpoint-stall
    save_steps=1,
    save_total_limit=1,
)
bert_trainer(arguments).train()

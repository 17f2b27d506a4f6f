"""The Hugging Face Trainer with its defaults."""

from transformers import TrainingArguments
from with_trainers import bert_trainer

bert_trainer(TrainingArguments("out", save_strategy="no")).train()

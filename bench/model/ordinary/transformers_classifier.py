"""Fine-tunes MiniLM with the Trainer."""

from datasets import Dataset
from materials import sentences
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
)

NAME = "sentence-transformers/all-MiniLM-L6-v2"
tokenizer, texts = AutoTokenizer.from_pretrained(NAME), sentences()
data = Dataset.from_dict({"text": texts, "label": [int("class" in each) for each in texts]})
data = data.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True)
model = AutoModelForSequenceClassification.from_pretrained(NAME, num_labels=2)
arguments = TrainingArguments("out", learning_rate=2e-5, num_train_epochs=20)
Trainer(model, arguments, DataCollatorWithPadding(tokenizer), train_dataset=data).train()

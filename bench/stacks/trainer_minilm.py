"""A pretrained MiniLM is fine-tuned by the Hugging Face Trainer, which saves often."""

import transformers
from datasets import Dataset
from shared import FIXED, sentences, tick

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Clock(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        control.should_training_stop = not tick()


tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
data = Dataset.from_list([{"text": each, "label": int("class" in each)} for each in sentences()])
data = data.map(lambda rows: tokenizer(rows["text"], truncation=True, max_length=32), batched=True)
arguments = transformers.TrainingArguments(
    "out", per_device_train_batch_size=4, save_steps=1000 if FIXED else 2, save_total_limit=1
)
model = transformers.AutoModelForSequenceClassification.from_pretrained(NAME)
transformers.Trainer(
    model, arguments, train_dataset=data, processing_class=tokenizer, callbacks=[Clock()]
).train()

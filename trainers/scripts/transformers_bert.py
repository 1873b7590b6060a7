"""The Transformers Trainer on a tiny BERT, which learns whether a sequence starts with a high token."""

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)


def examples(count):
    return [{"input_ids": ids, "labels": int(ids[0] >= 10)} for ids in torch.randint(1, 20, (count, 6))]


(args,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
set_seed(args.seed)
config = BertConfig(vocab_size=20, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
trainer = Trainer(BertForSequenceClassification(config), args, train_dataset=examples(128), eval_dataset=examples(64))
trainer.train()

"""A classifier's logits from transformers, for texts or for pairs of them."""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tests.reference import answer


@torch.inference_mode()
def main(model, revision, inputs):
    tokenizer = AutoTokenizer.from_pretrained(model, revision=revision)
    classifier = AutoModelForSequenceClassification.from_pretrained(
        model, revision=revision
    ).float()
    tokens = (tokenizer([each], truncation=True, return_tensors="pt") for each in inputs)
    return [classifier(**each).logits[0].tolist() for each in tokens]


answer(main)

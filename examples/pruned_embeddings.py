"""Prunes a sentence encoder to 90% zeros, and compares it, dense, with itself under `sparsify`.

It needs `transformers`, which downloads the model once. A model that is to stay useful must be
trained again after so much pruning; this shows only that `sparsify` keeps what it computes.
"""

import copy
import statistics
import time

import torch
from torch.nn import functional
from torch.nn.utils import prune
from transformers import AutoModel, AutoTokenizer

import spardial.torch

NAME = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "A sparse matrix stores only the entries that matter.",
    "Most weights of a trained network can be set to zero.",
    "The ferry leaves the harbour at nine every morning.",
    "She planted tomatoes along the southern wall of the garden.",
]

tokenizer = AutoTokenizer.from_pretrained(NAME)
dense = AutoModel.from_pretrained(NAME).eval()
for layer in dense.encoder.modules():
    if isinstance(layer, torch.nn.Linear):
        prune.l1_unstructured(layer, "weight", amount=0.9)
        prune.remove(layer, "weight")

sparse = spardial.torch.sparsify(copy.deepcopy(dense))


def embed(model: torch.nn.Module, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    with torch.inference_mode():
        states = model(**batch).last_hidden_state
    return functional.normalize((states * batch["attention_mask"][..., None]).sum(dim=1))


def seconds(model: torch.nn.Module, batch: dict[str, torch.Tensor]) -> float:
    start = time.perf_counter()
    embed(model, batch)
    return time.perf_counter() - start


for sentences in (SENTENCES[:1], SENTENCES * 2, SENTENCES * 16):
    batch = dict(tokenizer(sentences, padding=True, return_tensors="pt"))
    error = (embed(sparse, batch) - embed(dense, batch)).abs().max().item()
    if not error < 1e-5:
        raise SystemExit(f"the embeddings differ by {error}")
    ratio = statistics.median(seconds(dense, batch) / seconds(sparse, batch) for _ in range(15))
    tokens = batch["input_ids"].numel()
    print(f"{tokens:4} tokens: {ratio:.2f} times as fast; the embeddings differ by {error:.0e}")

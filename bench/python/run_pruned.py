"""Measures pruned layers under `sparsify` against the same layers, dense, in inference mode.

A case is KIND/ZEROS/TOKENS/SHAPE. A `block` is a transformer's Linear, GELU and Linear, and a
`layer` is one Linear. Each has two peers. One is the plain module. The best is the quickest of
that, the same with its weights stored transposed, and the same with its weights in oneDNN's layout.
"""

import argparse
import copy
import functools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import harness
import torch
from run import conclude
from torch import nn
from torch.utils import mkldnn
from torch_cases import fastest

import spardial.torch

BLOCKS = ((384, 1536), (768, 3072))
LAYER_TARGETS = {50: 0.85, 70: 1.5, 90: 4.3}


def pruned(inputs: int, outputs: int, zeros: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs).requires_grad_(False)
    layer.weight[torch.rand(outputs, inputs) < zeros / 100] = 0
    return layer


def best_peer(model: nn.Module, x: torch.Tensor) -> Callable[[], Any]:
    turned = copy.deepcopy(model)
    for parameter in turned.parameters():
        parameter.data = parameter.t().contiguous().t()
    peers = [lambda: model(x), lambda: turned(x)]
    if torch.backends.mkldnn.is_available():
        blocked = mkldnn.to_mkldnn(copy.deepcopy(model))
        peers.append(lambda: blocked(x.to_mkldnn()).to_dense())
    return fastest(*map(torch.inference_mode(), peers))


def compare(ours: torch.Tensor, theirs: torch.Tensor) -> None:
    harness.assert_close(ours.numpy(), theirs.numpy())


def models(is_check: bool) -> Iterator[tuple[str, str, nn.Sequential, int, float]]:
    """Each has a name, a shape, its tokens and its target."""
    torch.manual_seed(0)
    for width, hidden in BLOCKS[:1] if is_check else BLOCKS:
        block = nn.Sequential(pruned(width, hidden, 90), nn.GELU(), pruned(hidden, width, 90))
        for tokens in (12, 100 if is_check else 1000):
            yield f"block/90%/{tokens}", f"{width}x{hidden}", block, tokens, 3
    for zeros, target in LAYER_TARGETS.items():
        yield (
            f"layer/{zeros}%/192",
            "1024x2560",
            nn.Sequential(pruned(2560, 1024, zeros)),
            192,
            target,
        )


def cases(is_check: bool) -> Iterator[tuple[str, harness.Case]]:
    inferring = torch.inference_mode()
    for name, shape, model, tokens, target in models(is_check):
        x = torch.randn(1, tokens, model[0].in_features)
        ours = inferring(functools.partial(spardial.torch.sparsify(copy.deepcopy(model)), x))
        peers = {"plain": inferring(functools.partial(model, x)), "best": best_peer(model, x)}
        for peer, theirs in peers.items():
            yield shape, harness.Case(name, peer, ours, theirs, floor=target, compare=compare)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["check", "time"], nargs="?", default="time")
    parser.add_argument("--filter", type=re.compile, default="", help="for the case's name")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1, help="for each case")
    parser.add_argument(
        "--batch",
        type=float,
        default=0.03,
        help="seconds of calls in a row; with 0, each call finds the caches as the peer left them",
    )
    arguments = parser.parse_args()
    harness.BATCH_SECONDS = max(arguments.batch, 1e-9)
    is_check = arguments.mode == "check"
    results, count = [], 0
    for threads in arguments.threads[-1:] if is_check else arguments.threads:
        torch.set_num_threads(threads)
        for shape, case in cases(is_check):
            if not arguments.filter.search(label := f"{case.name}/{shape}"):
                continue
            harness.check(case)
            count += 1
            if not is_check:
                results.append(result := harness.measure(case, shape, arguments.seconds))
                print(harness.line(label, result), flush=True)
    return conclude(count, results, torch.__version__)


if __name__ == "__main__":
    sys.exit(main())

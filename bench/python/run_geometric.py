"""Measures PyTorch Geometric's two-layer models, forward and backward, against eager PyTorch.

A case NAME/edge_index gives both sides the list of edges. In NAME/best each side takes its quickest
form of the graph: that list or CSR, with a GCN's normalisation cached. NAME/batches takes sampled
neighbourhoods, each of another shape, and NAME/inductor has torch.compile for its peer.
"""

import argparse
import itertools
import multiprocessing
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import harness
import numpy as np
import scipy.io
import scipy.sparse as sp
import torch
from run import DATA, conclude
from torch.nn import functional
from torch_cases import fastest
from torch_geometric import nn as layers

import spardial.torch

GRAPHS = ("cora", "pubmed", "wiki-vote", "astro-ph", "email-enron")
MODELS = ("gcn", "sage", "gat", "gin")
WIDTH, HEADS, CLASSES = 64, 8, 7
BATCHES = 4
#: Seeds, and neighbours at each hop. The first are those of PyTorch Geometric's own example.
SAMPLINGS = {"batches": (1024, (25, 10)), "small_batches": (256, (10, 10))}


class TwoLayers(torch.nn.Module):
    def __init__(self, name: str, features: int, is_cached: bool = False) -> None:
        super().__init__()
        torch.manual_seed(0)

        def layer(inputs: int, outputs: int, heads: int) -> Any:
            if name == "gcn":
                return layers.GCNConv(inputs, outputs, cached=is_cached)
            if name == "sage":
                return layers.SAGEConv(inputs, outputs)
            if name == "gat":
                return layers.GATConv(inputs, outputs // heads, heads)
            return layers.GINConv(layers.MLP([inputs, WIDTH, outputs], norm=None))

        self.first, self.second = layer(features, WIDTH, HEADS), layer(WIDTH, CLASSES, 1)

    def forward(self, x: torch.Tensor, graph: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(x, graph).relu(), graph)


def read(name: str, data: Path) -> tuple[Any, torch.Tensor]:
    """The adjacency matrix, with a row for each target. Only Cora has features of its own."""
    if name == "cora":
        features = scipy.io.mmread(data / "cora" / "features.mtx.gz").toarray()
        graph = scipy.io.mmread(data / "cora" / "graph.mtx.gz")
        return sp.csr_array(graph), torch.tensor(features, dtype=torch.float32)
    A = harness.read(200 if name == "uniform" else data / "matrices" / f"{name}.mtx.gz")
    return A, torch.randn(A.shape[0], WIDTH, generator=torch.Generator().manual_seed(0))


def edge_index(A: Any) -> torch.Tensor:
    """Sorted by source, as PyTorch Geometric's data sets are."""
    return torch.tensor(np.stack(sp.csr_array(A.T).tocoo().coords), dtype=torch.int64)


def csr(A: Any) -> torch.Tensor:
    arrays = (torch.tensor(array, dtype=torch.int64) for array in (A.indptr, A.indices))
    return torch.sparse_csr_tensor(*arrays, torch.ones(A.nnz), A.shape)


def neighbourhood(
    A: Any, x: torch.Tensor, kind: str, seed: int
) -> tuple[torch.Tensor, torch.Tensor]:
    seeds, fanouts = SAMPLINGS[kind]
    rng = np.random.default_rng(seed)
    frontier = seen = rng.choice(A.shape[0], min(seeds, A.shape[0] // 4), replace=False)
    pairs = []
    for fanout in fanouts:
        for target in frontier:
            sources = A.indices[A.indptr[target] : A.indptr[target + 1]]
            pairs += [(source, target) for source in rng.permutation(sources)[:fanout]]
        frontier = np.setdiff1d([source for source, _ in pairs], seen)
        seen = np.union1d(seen, frontier)
    return x[seen], torch.tensor(np.searchsorted(seen, np.array(pairs).T.copy()))


def step(net: Any, *batches: tuple[torch.Tensor, torch.Tensor]) -> Callable[[], torch.Tensor]:
    """Gives the parameters' gradients."""
    labels = [torch.arange(len(x)) % CLASSES for x, _ in batches]

    def run() -> torch.Tensor:
        net.zero_grad()
        for batch, own in zip(batches, labels, strict=True):
            functional.cross_entropy(net(*batch), own).backward()
        return torch.cat([parameter.grad.flatten() for parameter in net.parameters()])

    return run


def compare(ours: torch.Tensor, theirs: torch.Tensor) -> None:
    # Rounding moves a few inputs of a ReLU across 0.
    if not (error := (ours - theirs).norm() / theirs.norm()) < 1e-3:
        raise AssertionError(f"the gradients differ by {error} of their norm")


def cases(name: str, A: Any, x: torch.Tensor) -> Iterator[harness.Case]:
    def case(
        kind: str, ours: Any, theirs: Any, peer: str = "eager", **goals: float
    ) -> harness.Case:
        return harness.Case(f"{name}/{kind}", peer, ours, theirs, compare=compare, **goals)

    def model(is_cached: bool = False) -> TwoLayers:
        return TwoLayers(name, x.shape[1], is_cached)

    whole = x, edge_index(A)
    ours = step(spardial.torch.compile(model()), whole)
    yield case("edge_index", ours, step(model(), whole), target=2, floor=1.2)
    # On CSR, a GCN adds a loop to a node that has one, so this graph has none.
    loopless = sp.csr_array(sp.triu(A, 1) + sp.tril(A, -1))
    forms = (x, edge_index(loopless)), (x, csr(loopless))
    best = fastest(*(step(spardial.torch.compile(model(True)), form) for form in forms))
    yield case(
        "best", best, fastest(*(step(model(True), form) for form in forms)), target=2, floor=1.2
    )
    for kind in SAMPLINGS:
        batches = [neighbourhood(A, x, kind, seed) for seed in range(BATCHES)]
        net = spardial.torch.compile(model())
        yield case(kind, step(net, *batches), step(model(), *batches), target=1.2)
    torch.compiler.reset()
    yield case("inductor", ours, step(torch.compile(model()), whole), "Inductor", floor=1)


def _memory(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1])


def peak_kib(graph: str, data: Path, is_compiled: bool) -> int:
    """What a GAT's step adds to the resident memory of a process that has its kernels."""
    A, x = read(graph, data)
    net: Any = TwoLayers("gat", x.shape[1])
    net = spardial.torch.compile(net) if is_compiled else net
    step(net, (x[:100], edge_index(A[:100, :100] + sp.eye_array(100))))()
    run = step(net, (x, edge_index(A)))
    Path("/proc/self/clear_refs").write_text("5")
    before = _memory("VmRSS")
    run()
    return _memory("VmHWM") - before


def report_memory(graphs: list[str], data: Path) -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as worker:
        for graph in graphs:
            ours, eager = (
                worker.submit(peak_kib, graph, data, own).result() for own in (True, False)
            )
            print(
                f"gat/{graph:12} {ours >> 10:5} MiB  eager {eager >> 10:5} MiB  {ours / eager:.2f}"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["check", "time", "memory"], nargs="?", default="time")
    parser.add_argument("--filter", type=re.compile, default="", help="for NAME/KIND/GRAPH")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1, help="for each case")
    parser.add_argument("--data", type=Path, default=DATA)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse .*(beta state|invariant checks)")
    is_check = arguments.mode == "check"
    graphs = ["uniform"] if is_check else list(GRAPHS)
    if arguments.mode == "memory":
        report_memory(graphs, arguments.data)
        return 0
    results, count = [], 0
    for graph, name in itertools.product(graphs, MODELS):
        for case in cases(name, *read(graph, arguments.data)):
            label = f"{case.name}/{graph}"
            if not arguments.filter.search(label) or (is_check and case.peer == "Inductor"):
                continue
            harness.check(case)
            count += 1
            for threads in () if is_check else arguments.threads:
                torch.set_num_threads(threads)
                results.append(result := harness.measure(case, graph, arguments.seconds))
                print(harness.line(label, result), flush=True)
    return conclude(count, results, torch.__version__)


if __name__ == "__main__":
    sys.exit(main())

"""PyTorch Geometric's layers, as they are, against their eager selves."""

import copy
import math

import pytest
import torch
from torch_support import assert_does_as_eager, sizes_of_results

import spardial

geometric = pytest.importorskip("torch_geometric")
layers = geometric.nn

NODES, EDGES, FEATURES, WIDTH = 30, 150, 6, 8

pytestmark = pytest.mark.filterwarnings("ignore:.*(Sparse|sparse tensor)")


def perceptron(features):
    return torch.nn.Sequential(layers.Linear(features, WIDTH), torch.nn.Tanh())


LAYERS = {
    "gcn": lambda features: layers.GCNConv(features, WIDTH),
    "sage": lambda features: layers.SAGEConv(features, WIDTH),
    "sage_max": lambda features: layers.SAGEConv(features, WIDTH, aggr="max"),
    "gat": lambda features: layers.GATConv(features, WIDTH // 2, heads=2),
    "gat_dropout": lambda features: layers.GATConv(features, WIDTH, dropout=0.5),
    "gatv2": lambda features: layers.GATv2Conv(features, WIDTH // 2, heads=2),
    "gin": lambda features: layers.GINConv(perceptron(features), eps=0.5),
}
OTHER_LAYERS = {
    "gin_eps": lambda features: layers.GINConv(perceptron(features), train_eps=True),
    "transformer": lambda features: layers.TransformerConv(features, WIDTH // 2, heads=2),
    "edge": lambda features: layers.EdgeConv(perceptron(2 * features)),
    "gated": lambda features: layers.ResGatedGraphConv(features, WIDTH),
    "chebyshev": lambda features: layers.ChebConv(features, WIDTH, K=3),
    "softmax": lambda features: layers.SAGEConv(features, WIDTH, aggr="softmax"),
    "several": lambda features: layers.SAGEConv(features, WIDTH, aggr=["min", "std", "sum"]),
}


class TwoLayers(torch.nn.Module):
    def __init__(self, layer, is_lazy=False):
        super().__init__()
        self.first = layer(-1 if is_lazy else FEATURES)
        self.second = layer(-1 if is_lazy else WIDTH)

    def forward(self, x, graph):
        return self.second(self.first(x, graph).relu(), graph)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def random_graph(form="edge_index", nodes=NODES, edges=EDGES):
    """It has loops, repeated edges where the form allows them, and a node with no edges."""
    pairs = torch.randint(nodes - 1, (2, edges))
    if form == "edge_index":
        return pairs
    if form.startswith("EdgeIndex"):
        index = geometric.EdgeIndex(pairs, sparse_size=(nodes, nodes))
        return index.sort_by("col")[0] if form.endswith("sorted") else index
    ones = torch.ones(edges, dtype=torch.float64)
    adjacency = torch.sparse_coo_tensor(pairs, ones, (nodes, nodes)).coalesce()
    return adjacency.to_sparse_csr() if form == "csr" else adjacency


def features(nodes=NODES):
    return torch.randn(nodes, FEATURES, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("form", ["edge_index", "EdgeIndex", "EdgeIndex_sorted", "csr", "coo"])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_does_as_in_eager_pytorch_with_kernels(name, form):
    model, inputs = TwoLayers(LAYERS[name]).double(), (features(), random_graph(form))
    assert_does_as_eager(model, *inputs)
    assert spardial.torch.explain(model, *inputs).count("kernel[") >= 2


@pytest.mark.parametrize("name", OTHER_LAYERS)
def test_other_layers_do_as_in_eager_pytorch(name):
    assert_does_as_eager(TwoLayers(OTHER_LAYERS[name]).double(), features(), random_graph())


@pytest.mark.parametrize("name", LAYERS)
def test_lazy_sizes_are_found(name):
    model, inputs = TwoLayers(LAYERS[name], is_lazy=True), (features().float(), random_graph())
    result = spardial.torch.compile(model).eval()(*inputs)
    torch.testing.assert_close(result, model(*inputs))


@pytest.mark.parametrize("name", LAYERS)
def test_neither_pass_has_a_tensor_of_edges_by_features(name):
    edges = 2000
    model, inputs = TwoLayers(LAYERS[name]).double(), (features(), random_graph(edges=edges))

    def largest(net):
        return max(map(math.prod, sizes_of_results(lambda: net(*inputs).sum().backward())))

    assert largest(model) >= edges * FEATURES > largest(spardial.torch.compile(model))


@pytest.mark.parametrize("name", LAYERS)
def test_other_graphs_need_no_new_kernels(name):
    net = spardial.torch.compile(TwoLayers(LAYERS[name]).double())

    def kernels_after(nodes, edges):
        net(features(nodes), random_graph(nodes=nodes, edges=edges)).sum().backward()
        stats = spardial.stats()
        return stats.compiled + stats.disk_hits + stats.precompiled_hits

    assert kernels_after(NODES, EDGES) == kernels_after(7, 9) == kernels_after(3000, 20_000)


def test_bipartite_graphs_weights_and_returned_attention():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gcn = layers.GCNConv(FEATURES, WIDTH, improved=True)
            self.gat = layers.GATConv((WIDTH, FEATURES), 3, heads=3, edge_dim=1, concat=False)

        def forward(self, x, targets, pairs, weights):
            sources = self.gcn(x, pairs, weights)
            pairs = torch.stack([pairs[0], pairs[1] % len(targets)])
            return self.gat((sources, targets), pairs, weights, return_attention_weights=True)

    weights = torch.rand(EDGES, dtype=torch.float64, requires_grad=True)
    assert_does_as_eager(Model().double(), features(), features(11), random_graph(), weights)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
@pytest.mark.parametrize("bad", [(0, NODES), (1, NODES), (0, -1), (1, -1)])
def test_an_index_out_of_range_raises_as_in_eager_pytorch(name, bad):
    model, pairs = TwoLayers(LAYERS[name]).double(), random_graph()
    pairs[bad[0], 5] = bad[1]
    with pytest.raises((IndexError, RuntimeError, ValueError)) as eager:
        model(features(), pairs)
    with pytest.raises(eager.type) as ours:
        spardial.torch.compile(model)(features(), pairs)
    assert str(ours.value) == str(eager.value)


def test_the_hooks_of_message_passing_see_and_change_messages():
    model, kept = TwoLayers(LAYERS["gcn"]).double(), []
    model.first.register_message_forward_hook(lambda _, __, messages: kept.append(messages))
    model.second.register_message_forward_hook(lambda _, __, messages: messages.flip(1))
    assert_does_as_eager(model, features(), random_graph())
    torch.testing.assert_close(*(messages.detach() for messages in kept))


@pytest.mark.parametrize("name", ["gcn", "gat"])
def test_torch_compile_finds_the_back_end(name):
    model = TwoLayers(LAYERS[name]).double()
    torch.compiler.reset()
    net = torch.compile(copy.deepcopy(model), backend="spardial", dynamic=True)
    for nodes, edges in (NODES, 2000), (40, 2500):
        inputs = features(nodes), random_graph(nodes=nodes, edges=edges)
        results = [each(*inputs) for each in (net, model)]
        torch.testing.assert_close(*results)
        sizes = sizes_of_results(results[0].sum().backward)
        assert max(map(math.prod, sizes)) < edges * FEATURES
        results[1].sum().backward()
    torch.testing.assert_close(*([p.grad for p in each.parameters()] for each in (net, model)))

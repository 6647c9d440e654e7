"""The models, against themselves in eager PyTorch on dense tensors."""

import copy
import os
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import torch
from torch.nn import functional
from torch_support import LAYOUTS, assert_same, compiled, dense, holed, in_layout, rebuilt

import spardial
from spardial.backend import spardial_jit
from spardial.models import GAT, GCN, graph_attention
from spardial.models.kernels import AddNet, MMNet, MulNet, MVNet, SDDMMNet


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def from_arrays(result, layout, shape):
    if isinstance(result, np.ndarray):
        return torch.from_numpy(result)
    construct = getattr(torch, f"sparse_{layout}_tensor")
    return construct(*map(torch.from_numpy, result), shape, check_invariants=True)


#: The shapes of each one's inputs after the first, which is sparse. None is one more like that.
KERNEL_NETS = {
    AddNet: [None],
    MulNet: [None],
    MMNet: [(8, 3)],
    MVNet: [(8,)],
    SDDMMNet: [(6, 3), (3, 8)],
}


def inputs_of(net):
    return [dense(*shape) if shape else holed(6, 8) for shape in (None, *KERNEL_NETS[net])]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("net", KERNEL_NETS)
def test_kernel_net(net, layout):
    inputs = inputs_of(net)
    result = spardial_jit(net(), *(x if x.all() else in_layout(x, layout) for x in inputs))
    assert isinstance(result, np.ndarray if net in (MMNet, MVNet) else tuple)
    assert_same(from_arrays(result, layout, (6, 8)), net()(*inputs))


def test_dense_inputs_give_an_array():
    x, y = dense(2, 3), dense(2, 3)
    np.testing.assert_array_equal(spardial_jit(AddNet(), x, y), (x + y).numpy())


def make(model):
    net = (GCN(5, 3, 3) if model is GCN else GAT(5, 3, 3, heads=3)).double().eval()
    for parameter in net.parameters():
        torch.nn.init.normal_(parameter)
    return net


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", [GCN, GAT])
def test_graph_network(model, layout):
    net, x, adjacency = make(model), dense(8, 5), holed(8, 8)
    # A zero inside a block is stored in BSR and BSC, and is no edge.
    adjacency[0, 1] = 0
    assert_same(spardial.torch.compile(net)(x, in_layout(adjacency, layout)), net(x, adjacency))


@pytest.mark.parametrize("model", [GCN, GAT])
def test_gradcheck(model):
    net, adjacency = spardial.torch.compile(make(model)), in_layout(holed(8, 8), "csr")
    parameters = dict(net.named_parameters())

    def function(x, *values):
        replaced = dict(zip(parameters, values, strict=True))
        return torch.func.functional_call(net, replaced, (x, adjacency))

    assert torch.autograd.gradcheck(function, (dense(8, 5).requires_grad_(), *parameters.values()))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("net", KERNEL_NETS)
def test_gradcheck_of_the_values_of_sparse_inputs(net, layout):
    given = [x if x.all() else in_layout(x, layout) for x in inputs_of(net)]
    inputs = [(x if x.layout is torch.strided else x.values()).requires_grad_() for x in given]

    def function(*inputs):
        pairs = zip(given, inputs, strict=True)
        return net()(*(x if x is values else rebuilt(x, values) for x, values in pairs)).to_dense()

    assert torch.autograd.gradcheck(compiled(function), inputs)


@pytest.mark.parametrize(
    ("of_targets", "of_sources", "slope"), [(100, 100, 0.2), (100, 4, 0.2), (4, 4, 0), (1, 1, 2)]
)
def test_attention_follows_its_formula_at_scores_that_would_overflow(of_targets, of_sources, slope):
    adjacency = holed(6, 8, torch.float32)
    targets = of_targets * dense(6, 11, dtype=torch.float32)
    sources = of_sources * dense(8, 11, dtype=torch.float32)
    features = dense(8, 11, 20, dtype=torch.float32)
    scores = functional.leaky_relu(targets[:, None] + sources, slope)
    weights = scores.masked_fill(adjacency[..., None] == 0, -torch.inf).softmax(1).nan_to_num()
    expected = torch.einsum("ijh,jhk->ihk", weights, features)
    for function in graph_attention, compiled(graph_attention):
        actual = function(adjacency.to_sparse_csr(), targets, sources, features, slope)
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_attention_is_right_on_features_large_enough_to_prefetch():
    adjacency = holed(6, 6000, torch.float32).to_sparse_csr()
    others = [dense(*shape, dtype=torch.float32) for shape in ((6, 11), (6000, 11), (6000, 11, 20))]
    actual = compiled(graph_attention)(adjacency, *others)
    torch.testing.assert_close(actual, graph_attention(adjacency, *others), atol=1e-4, rtol=1e-4)


def read_cora():
    folder = Path(os.environ.get("SPARDIAL_DATA_DIR", "")) / "cora"
    if not folder.is_dir():
        pytest.skip("SPARDIAL_DATA_DIR has no cora")
    files = (scipy.io.mmread(folder / f"{name}.mtx.gz") for name in ("graph", "features", "labels"))
    graph, x, labels = (
        torch.tensor(a if isinstance(a, np.ndarray) else a.toarray()) for a in files
    )
    links = ((graph + graph.T + torch.eye(len(graph))) != 0).float()
    scale = links.sum(1).rsqrt()
    labels = labels.flatten().unique(return_inverse=True)[1]
    return x.float().to_sparse_csr(), (scale[:, None] * links * scale).to_sparse_csr(), labels


def test_a_gcn_learns_cora_as_well_as_in_eager_pytorch():
    x, adjacency, labels = read_cora()
    known, unknown = torch.randperm(len(labels)).tensor_split([500])

    def accuracy(net):
        torch.manual_seed(1)
        optimizer = torch.optim.Adam(net.parameters(), lr=0.01, weight_decay=5e-4)
        for _ in range(50):
            optimizer.zero_grad()
            functional.nll_loss(net(x, adjacency)[known], labels[known]).backward()
            optimizer.step()
        return (net.eval()(x, adjacency).argmax(1) == labels)[unknown].float().mean().item()

    net = GCN(x.shape[1], 16, 7)
    ours, eager = accuracy(spardial.torch.compile(copy.deepcopy(net))), accuracy(net)
    print(f"accuracy on Cora: {ours:.4f} compiled, {eager:.4f} eager")
    assert eager > 0.75
    assert ours == pytest.approx(eager, abs=0.01)


def test_the_example_learns_its_communities():
    example = Path(__file__).parents[2] / "examples" / "train_gcn.py"
    assert runpy.run_path(str(example))["accuracy"] > 0.9

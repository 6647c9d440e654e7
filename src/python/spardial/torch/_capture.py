"""Captures a module's forward pass as an FX graph whose nodes know their layouts.

`torch.export` takes only the pairs of operator and layout that eager PyTorch has, and FX's symbolic
tracing knows no shapes. So the module runs once on tracers, which have shapes and layouts but no
data. Where it asks for data, the graph so far is run, and a new one begins.
"""

import dataclasses
import functools
import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch.autograd import forward_ad
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from .._core import ShapeError
from ._call import Call, operator_name
from ._conversion import to_torch
from ._graph import NodeInfo, info_of
from ._operators import EPILOGUES, ON_STORED_VALUES
from ._program import Program
from ._rules import Unsupported
from ._sparse import Sparse, assemble, inspect
from ._tracer import Tracer, map_tensors, with_data
from ._types import LAYOUTS, TensorType, block_of
from ._values import Input, Transposed, Value

_FROM_TYPE: dict[str, Callable[[TensorType], Any]] = {
    "device": lambda _: torch.device("cpu"),
    "get_device": lambda _: -1,
    "is_cpu": lambda _: True,
    "is_meta": lambda _: False,
    "layout": lambda type: LAYOUTS[type.layout],
    "is_sparse": lambda type: type.layout == "coo",
    "is_sparse_csr": lambda type: type.layout == "csr",
    "sparse_dim": lambda type: len(type.shape) * type.sparse,
    "dense_dim": lambda type: len(type.shape) * (not type.sparse),
}
_FROM_META_TENSOR = {
    *("dim", "dtype", "element_size", "is_complex", "is_contiguous", "is_cuda", "is_mkldnn"),
    *("is_floating_point", "is_nested", "is_quantized", "len", "ndim", "ndimension", "nelement"),
    *("numel", "requires_grad", "result_type", "shape", "size", "stride"),
}
_FROM_PATTERN = {
    *("values", "indices", "crow_indices", "col_indices", "ccol_indices", "row_indices"),
    *("nnz", "is_coalesced"),
}
_FROM_DATA = {"repr", "format", "grad", "grad_fn", "is_leaf", "register_hook", "retain_grad"}
_FROM_DATA |= {"sparse_compressed_tensor"}
_CONSTRUCTORS = {f"sparse_{layout}_tensor": layout for layout in LAYOUTS}

_state = threading.local()


def is_capturing() -> bool:
    return getattr(_state, "is_capturing", False)


def refuse_other_modes() -> None:
    """Each would pass the kernels by, and leave a wrong answer."""
    if torch._C._is_any_autocast_enabled():
        raise NotImplementedError("torch.autocast is not supported")
    if forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active():
        raise NotImplementedError("forward-mode AD and torch.func's transforms are not supported")
    if torch._C._is_tracing():
        raise NotImplementedError("torch.jit.trace is not supported")


def _meta_tensors(tree: Any) -> Any:
    return fx.node.map_arg(tree, lambda node: info_of(node).meta_tensor)


def _meta_tensor(type: TensorType, requires_grad: bool) -> torch.Tensor:
    meta_tensor = torch.empty(type.shape, dtype=type.dtype, device="meta")
    is_inexact = type.dtype.is_floating_point or type.dtype.is_complex
    # It is copied, since a leaf that requires a gradient refuses to be written in place.
    return meta_tensor.requires_grad_().clone() if requires_grad and is_inexact else meta_tensor


class _NeedsData(Exception):
    pass


class Capture(TorchFunctionMode):
    def __init__(self, name_of_source: Callable[[torch.Tensor], str]) -> None:
        super().__init__()
        self._name_of_source = name_of_source
        self._tracers: list[weakref.ref[Tracer]] = []
        #: The programs that have run, each with its operands.
        self.programs: list[tuple[Program, list[torch.Tensor]]] = []
        #: Whether one program does all that the module did.
        self.is_whole = True
        #: Whether the graph depends on its operands' strides or numbers of entries.
        self.reads_storage = False
        self._begin_graph()

    def _begin_graph(self) -> None:
        self._graph = fx.Graph()
        self._sources: list[torch.Tensor] = []
        self._nodes_of_sources: dict[int, fx.Node] = {}

    def run(self, function: Callable[..., Any], inputs: Any) -> tuple[list[Any], pytree.TreeSpec]:
        """Calls `function(inputs)`, and gives the leaves of its result and their structure. The
        inputs' tensors are the first operands of the first program."""
        inputs = map_tensors(lambda x: self._tracer(self._placeholder(x, "input")), inputs)
        _state.is_capturing = True
        try:
            with self:
                leaves, structure = pytree.tree_flatten(function(inputs))
        finally:
            _state.is_capturing = False
        del inputs
        leaves = map_tensors(self._node, leaves)
        # A tracer that outlives the call was stored somewhere, which a graph would not repeat.
        self.is_whole = self.is_whole and not self._living()
        return self._run_graph(leaves), structure

    def _living(self) -> list[Tracer]:
        return [tracer for held in self._tracers if (tracer := held()) is not None]

    def _run_graph(self, results: Sequence[Any] = ()) -> list[Any]:
        living = self._living()
        self._graph.output((*results, *map(self._node, living)))
        program = Program(self._graph)
        self.programs.append((program, self._sources))
        values = program(self._sources, {})
        for tracer, value in zip(living, values[len(results) :], strict=True):
            tracer.value = value
        self._tracers = []
        self._begin_graph()
        return values[: len(results)]

    def _add(self, name: str, target: Any, args: Any, kwargs: Any, info: NodeInfo) -> fx.Node:
        kind = "placeholder" if isinstance(target, str) else "call_function"
        node = self._graph.create_node(kind, target, tuple(args), kwargs, name)
        node.meta["info"] = info
        info.name, info.grad_enabled = name, torch.is_grad_enabled()
        return node

    def _placeholder(self, tensor: torch.Tensor, name: str) -> fx.Node:
        if not tensor.is_cpu:
            raise NotImplementedError(f"the tensor {name} is on {tensor.device}, not on the CPU")
        if tensor.layout is torch.strided:
            info = NodeInfo(
                TensorType(tuple(tensor.shape), tensor.dtype), tensor.detach().to("meta")
            )
            info.meta_tensor.requires_grad_(tensor.requires_grad)
        else:
            type = inspect(tensor).type
            info = NodeInfo(type, _meta_tensor(type, tensor.requires_grad), example=tensor)
        self._sources.append(tensor)
        return self._add(name, name, (), {}, info)

    def _node(self, tensor: torch.Tensor) -> fx.Node:
        if isinstance(tensor, Tracer):
            if tensor.value is not None:
                return self._node(tensor.value)
            with torch._C.DisableTorchFunctionSubclass():
                if tensor.grad_fn is not None:
                    name = tensor.grad_fn.name().removesuffix("Backward")
                    raise NotImplementedError(
                        f"{name} is not supported: the gradient of a torch.autograd.Function "
                        "cannot be captured; compile the submodules around it"
                    )
            return tensor.node
        if id(tensor) not in self._nodes_of_sources:
            name = self._name_of_source(tensor)
            self._nodes_of_sources[id(tensor)] = self._placeholder(tensor, name)
        return self._nodes_of_sources[id(tensor)]

    def _tracer(self, node: fx.Node) -> Tracer:
        meta_tensor = info_of(node).meta_tensor
        tracer = torch.Tensor._make_subclass(
            Tracer, meta_tensor.detach(), meta_tensor.requires_grad
        )
        tracer.node = node
        self._tracers.append(weakref.ref(tracer))
        return tracer

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name, in_place = operator_name(function, kwargs)
        if function is torch.device:
            return function(*args, **kwargs)
        refuse_other_modes()
        arguments, keywords = map_tensors(self._node, (args, kwargs))
        nodes: list[fx.Node] = []
        fx.node.map_arg((arguments, keywords), nodes.append)
        call = Call(function, name, in_place, arguments, keywords, nodes)
        try:
            result = self._record(call)
        except ShapeError as error:
            raise ShapeError(f"{name}: {error}") from None
        except _NeedsData:
            pass
        else:
            if in_place and isinstance(result, fx.Node) and isinstance(args[0], torch.Tensor):
                if isinstance(args[0], Tracer) and args[0].value is None:
                    args[0].node = result
                return None if name == "setitem" else args[0]
            if name in _FROM_META_TENSOR:
                return result
            return pytree.tree_map_only(fx.Node, self._tracer, result)
        self.is_whole = False
        self._run_graph()
        args, kwargs = with_data((args, kwargs))
        return function(*args, **kwargs)

    def _record(self, call: Call) -> Any:
        """The call's result, with nodes in place of tensors."""
        name, types = call.name, [info_of(node).type for node in call.nodes]
        if name in _FROM_TYPE and types:
            return _FROM_TYPE[name](types[0])
        if name in _FROM_META_TENSOR:
            self.reads_storage = self.reads_storage or name in ("stride", "is_contiguous")
            return call.function(*_meta_tensors(call.arguments), **_meta_tensors(call.keywords))
        if name in _FROM_DATA:
            raise _NeedsData
        if name == "dropout" and call.keywords.get("training") is False:
            return call.nodes[0]
        if name in _CONSTRUCTORS:
            return self._record_constructor(call)
        is_sparse = any(type.sparse for type in types)
        if is_sparse and name in _FROM_PATTERN:
            return self._record_part(call)
        if is_sparse and name in ON_STORED_VALUES:
            return self._record_on_values(call)
        if is_sparse or name.startswith("to_sparse") or name == "graph_attention":
            return self._record_kernel(call)
        return self._record_dense(call)

    def _record_dense(self, call: Call) -> Any:
        arguments, keywords = _meta_tensors(call.arguments), dict(_meta_tensors(call.keywords))
        if "device" in keywords:
            keywords["device"] = "meta"
        if call.name == "to":
            arguments = ["meta" if isinstance(x, str | torch.device) else x for x in arguments]
        try:
            with torch.device("meta"):
                meta_tensors = (
                    arguments[0] if call.name == "cpu" else call.function(*arguments, **keywords)
                )
        except Exception:
            # Either it needs data, or PyTorch is about to say what is wrong with the real tensors.
            raise _NeedsData from None
        if call.name == "setitem":
            meta_tensors = arguments[0]
        leaves, structure = pytree.tree_flatten(meta_tensors)
        is_tensor = [isinstance(x, torch.Tensor) and x.layout is torch.strided for x in leaves]
        if not call.nodes and not any(isinstance(x, torch.Tensor) for x in leaves):
            return meta_tensors
        if not all(is_tensor) or structure.num_nodes > len(leaves) + 1:
            raise _NeedsData

        def info(meta_tensor: torch.Tensor) -> NodeInfo:
            return NodeInfo(TensorType(tuple(meta_tensor.shape), meta_tensor.dtype), meta_tensor)

        whole = info(leaves[0] if leaves else torch.empty(0))
        whole.mutates = call.in_place or call.keywords.get("out") is not None
        target = _set_item if call.name == "setitem" else call.function
        node = self._add(call.name, target, call.arguments, call.keywords, whole)
        if not isinstance(meta_tensors, torch.Tensor):
            items = (
                self._add("item", operator.getitem, (node, position), {}, info(meta_tensor))
                for position, meta_tensor in enumerate(leaves)
            )
            return pytree.tree_unflatten(list(items), structure)
        whole.formula = self._optional_formula(call, whole.type)
        whole.is_epilogue = call.name in EPILOGUES
        return node

    def _optional_formula(self, call: Call, type: TensorType) -> Value | None:
        """How a kernel could compute a dense operator, should a sparse neighbour want that."""
        dtypes = {type.dtype, *(info_of(node).type.dtype for node in call.nodes)}
        if len(dtypes) > 1 or not (type.dtype.is_floating_point or type.dtype.is_complex):
            return None
        try:
            formula = call.lower()
        except (Unsupported, ShapeError):
            return None
        return formula if formula.type == type and formula.takes_sparse_gradient else None

    def _record_kernel(self, call: Call) -> fx.Node:
        try:
            formula = call.lower()
        except Unsupported as reason:
            raise call.refuse(reason) from None
        type, owner = formula.type, formula.pattern
        info = NodeInfo(type, _meta_tensor(type, call.requires_grad), formula, is_kernel=True)
        if isinstance(owner, Input) and owner.type.encoding == type.encoding:
            info.example = info_of(owner.source).example
        self._check_writable(call)
        node = self._add(call.name, call.function, call.arguments, call.keywords, info)
        target = info_of(call.nodes[0])
        if call.in_place and not target.type.sparse:
            copy = NodeInfo(
                target.type, _meta_tensor(target.type, call.requires_grad), mutates=True
            )
            if type.sparse:
                raise call.refuse("in place on a dense tensor, as its result is sparse")
            return self._add("copy", torch.Tensor.copy_, (call.nodes[0], node), {}, copy)
        return node

    def _check_writable(self, call: Call) -> None:
        """A sparse tensor is never written: its tracer just names the new value."""
        node = call.nodes[0]
        is_shared = node.op == "placeholder" or isinstance(info_of(node).formula, Transposed)
        if call.in_place and info_of(node).type.sparse and is_shared:
            raise call.refuse("in place on a sparse input, parameter, buffer or transpose")

    def _record_on_values(self, call: Call) -> fx.Node:
        self._check_writable(call)
        source = info_of(call.nodes[0])
        if len(call.nodes) > 1:
            raise call.refuse("on a sparse tensor with these arguments")
        function = functools.partial(_on_values, call.function, call.in_place)
        meta_tensor = call.function(
            source.meta_tensor.clone(), *call.arguments[1:], **call.keywords
        )
        type = dataclasses.replace(source.type, dtype=meta_tensor.dtype)
        info = NodeInfo(type, meta_tensor, example=source.example, on_parts=True)
        return self._add(call.name, function, call.arguments, call.keywords, info)

    def _record_part(self, call: Call) -> Any:
        """One of a sparse tensor's arrays, or a fact about them."""
        (node,) = call.nodes
        info = info_of(node)
        if info.example is None:
            raise _NeedsData
        self.reads_storage = True
        example = info.example
        if node.op != "placeholder":
            pattern = inspect(example).listing.pattern
            values = torch.empty(pattern.values_shape, dtype=info.type.dtype)
            example = to_torch(Sparse(pattern, values), info.type)
        part = call.function(example)
        if not isinstance(part, torch.Tensor):
            return part
        type = TensorType(tuple(part.shape), part.dtype)
        meta_tensor = _meta_tensor(
            type, call.requires_grad and call.function is torch.Tensor.values
        )
        return self._add(call.name, call.function, call.arguments, {}, NodeInfo(type, meta_tensor))

    def _record_constructor(self, call: Call) -> fx.Node:
        layout = _CONSTRUCTORS[call.name]
        names = {
            "coo": ("indices",),
            "csr": ("crow_indices", "col_indices"),
            "bsr": ("crow_indices", "col_indices"),
        }.get(layout, ("ccol_indices", "row_indices"))
        names = (*names, "values", "size")
        given = dict(zip(names, call.arguments, strict=False)) | call.keywords
        *arrays, size = (given.get(name) for name in names)
        if size is None or not all(isinstance(array, fx.Node) for array in arrays):
            raise _NeedsData
        indices, values = info_of(arrays[0]).type, info_of(arrays[-1]).type
        if given.get("requires_grad") or not all(isinstance(extent, int) for extent in size):
            raise _NeedsData
        type = TensorType(
            tuple(size),
            given.get("dtype") or values.dtype,
            layout,
            torch.int64 if layout == "coo" else indices.dtype,
            block_of(values.shape),
        )
        if len(values.shape) != (3 if type.blocked else 1):
            raise call.refuse("with batch or dense dimensions")
        info = NodeInfo(type, _meta_tensor(type, call.requires_grad), on_parts=True)
        return self._add(call.name, functools.partial(assemble, type), arrays, {}, info)


def _set_item(tensor: torch.Tensor, key: Any, value: Any) -> torch.Tensor:
    tensor[key] = value
    return tensor


def _on_values(function: Any, in_place: bool, sparse: Sparse, *args: Any, **kwargs: Any) -> Sparse:
    values = sparse.values.clone() if in_place else sparse.values
    return Sparse(sparse.pattern, function(values, *args, **kwargs))

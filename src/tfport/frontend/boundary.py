"""Settles where a model begins and ends, and which of its tensors get a fixed value."""

from typing import Any, NamedTuple

import numpy as np

from tfport.errors import UsageError
from tfport.formats import Model, Node, Tensor
from tfport.frontend import declared, switches
from tfport.frontend.edges import Edges
from tfport.frontend.names import choose_signature, name_of, resolve
from tfport.frontend.structure import Structure
from tfport.options import GivenShape, Request
from tfport.text import show_shape


class Input(NamedTuple):
    """`is_found` says that the user gave no shape; `is_optional` that nobody named the tensor."""

    name: str
    tensor: Tensor
    dtype: np.dtype
    shape: GivenShape | None
    is_found: bool
    is_optional: bool = False


class Boundary(NamedTuple):
    inputs: list[Input]
    outputs: dict[str, Tensor]
    pins: dict[Tensor, np.ndarray]
    structure: Structure
    decisions: list[str]


def find_boundary(model: Model, edges: Edges, request: Request) -> Boundary:
    key, signature = choose_signature(model, request.signature, not request.outputs)
    input_keys, output_keys = (signature.inputs, signature.outputs) if signature else ({}, {})
    decisions = []
    named = [(*resolve(model, input_keys, name), shape) for name, shape in request.inputs.items()]
    pinned = {resolve(model, input_keys, name)[1]: value for name, value in request.pin.items()}
    cut = {tensor for _, tensor, _ in named}
    if len(cut) < len(named) or cut & pinned.keys():
        raise UsageError("a tensor is named twice among the inputs and pins; keep one of them")
    outputs = dict(resolve(model, output_keys, name) for name in request.outputs)
    if not outputs and signature:
        outputs = {name: t for name, t in output_keys.items() if not _is_text(model, t)}
        decisions += [
            f"left out {name}, which is text" for name in output_keys if name not in outputs
        ]
        decisions += [f"took the signature {key}"] * (request.signature is None)
    if not outputs:
        from tfport.frontend.outputs import find_outputs

        outputs = {name_of(tensor): tensor for tensor in find_outputs(model, edges, cut)}
        decisions.append("took as outputs the results that nothing else uses")
    pins = {tensor: _pinned_array(model, tensor, value) for tensor, value in pinned.items()}
    cut |= pins.keys()
    keys = {tensor: name for name, tensor in input_keys.items()}

    def is_source(node: Node) -> bool:
        if node.op == "PlaceholderWithDefault":
            return (node.name, 0) in keys or (not named and _stands_for_data(model, edges, node))
        return node.op in declared.PLACEHOLDERS or declared.is_feeder(node)

    found = edges.feeding(outputs.values(), cut, is_source)
    roots = [name for name, _ in outputs.values()]
    structure = Structure(model.nodes, roots, {*cut, *found})
    for tensor, (value, role) in switches.inference_values(
        model, edges, structure, found, cut
    ).items():
        pins[tensor] = _pinned_array(model, tensor, value)
        decisions.append(f"pinned {name_of(tensor)}, {role}, to {str(value).lower()}")
    for name in structure.needed:
        if model.nodes.get(name) and model.nodes[name].op == "PlaceholderWithDefault":
            if (name, 0) not in cut and (name, 0) not in pins and (name, 0) not in found:
                decisions.append(f"left {name} at its default")
    inputs = [_named_input(model, *entry, decisions) for entry in named]
    for tensor in found:
        if tensor not in pins and not _is_text(model, tensor):
            shape = declared.shape_of(model, tensor)
            if signature and tensor in keys and shape is None:
                shape = signature.shapes.get(keys[tensor])
            dtype = declared.dtype_of(model, tensor)
            inputs.append(
                Input(keys.get(tensor, name_of(tensor)), tensor, dtype, shape, True, True)
            )
    return Boundary(inputs, outputs, pins, structure, sorted(decisions))


def _is_text(model: Model, tensor: Tensor) -> bool:
    kind = declared.data_type(model, tensor) if tensor[0] in model.nodes else None
    return kind is not None and kind.numpy is None


def _stands_for_data(model: Model, edges: Edges, node: Node) -> bool:
    """Whether a placeholder's default is a batch of data rather than a setting."""
    upstream = edges.before([node]) - {node.name}
    sources = (model.nodes[name] for name in upstream)
    if any(declared.is_feeder(source) for source in sources):
        return True
    others = (n for n in model.nodes.values() if n.op in declared.PLACEHOLDERS and n is not node)
    is_alone = not any(declared.shape_of(model, (n.name, 0)) != () for n in others)
    return is_alone and node.attrs.get("shape") != ()


def _named_input(
    model: Model, name: str, tensor: Tensor, given: GivenShape | None, decisions: list[str]
) -> Input:
    own = declared.shape_of(model, tensor)
    if given is not None and own and model.nodes[tensor[0]].op in declared.PLACEHOLDERS:
        if len(given) != len(own):
            raise UsageError(
                f"{name} is {show_shape(own)} in the model, so {show_shape(given)} has the wrong "
                f"rank; give {len(own)} sizes"
            )
        if any(size not in (None, wanted) for size, wanted in zip(own, given, strict=True)):
            decisions.append(
                f"made {name} {show_shape(given)}, where the model says {show_shape(own)}"
            )
    dtype = declared.dtype_of(model, tensor)
    return Input(name, tensor, dtype, own if given is None else given, given is None)


def _pinned_array(model: Model, tensor: Tensor, value: Any) -> np.ndarray:
    dtype, shape = declared.dtype_of(model, tensor), declared.shape_of(model, tensor)
    try:
        given = np.asarray(value)
        with np.errstate(all="ignore"):
            array = given.astype(dtype)
        if given.dtype.kind not in "biuf" or (
            dtype.kind != "f" and not np.array_equal(array, given)
        ):
            raise ValueError
        if shape is not None and None not in shape:
            array = np.broadcast_to(array, shape)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        wanted = f"{dtype}{'' if shape is None else show_shape(shape)}"
        raise UsageError(
            f"{name_of(tensor)} is {wanted}, and cannot be pinned to {value!r}"
        ) from None
    return array

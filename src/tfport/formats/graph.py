"""A GraphDef as nodes and functions."""

from collections.abc import Iterator, Mapping, Sequence

from tfport.errors import FormatError
from tfport.formats import tensorflow_pb2 as pb
from tfport.formats import wire
from tfport.formats.attributes import Attributes
from tfport.formats.files import Buffer, Malformed, reading
from tfport.formats.limits import MAX_NODES
from tfport.formats.model import Function, Model, Node, Tensor
from tfport.formats.output_arguments import OUTPUT_ARGUMENTS


def read_graph(graph: pb.GraphDef, data: Buffer, label: str) -> Model:
    """`data` is the buffer that `graph` was parsed from."""
    _check_node_count(len(graph.node), label)
    with reading(label):
        if not graph.node:
            raise Malformed("its graph has no nodes")
        nodes = {}
        for name, proto in _by_name(graph.node).items():
            inputs, controls = _split_inputs(proto)
            tensors = tuple([parse_tensor(text) if ":" in text else (text, 0) for text in inputs])
            nodes[name] = Node(name, proto.op, tensors, controls, Attributes(proto, data))
    library = Library(graph.library.function, data, label)
    return Model("graph", nodes, library, graph.versions.producer)


def parse_tensor(text: str) -> Tensor:
    name, _, index = text.rpartition(":")
    return (name, int(index)) if name and _is_index(index) else (text, 0)


def _check_node_count(count: int, label: str) -> None:
    if count > MAX_NODES:
        raise FormatError(
            f"{label} has {count:,} nodes, and the limit is {MAX_NODES:,}. "
            "Export only the part that inference needs."
        )


def _is_index(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _by_name(protos: Sequence[pb.NodeDef]) -> dict[str, pb.NodeDef]:
    named: dict[str, pb.NodeDef] = {}
    for proto in protos:
        name = proto.name
        if name in named:
            raise Malformed(f"two nodes are named {name!r}")
        if not name or not proto.op:
            raise Malformed(f"node {name!r} has no op" if name else "a node has no name")
        named[name] = proto
    return named


def _split_inputs(proto: pb.NodeDef) -> tuple[list[str], tuple[str, ...]]:
    inputs = proto.input[:]
    if "^" not in "".join(inputs):
        return inputs, ()
    controls = tuple([text[1:] for text in inputs if text.startswith("^")])
    return [text for text in inputs if not text.startswith("^")], controls


class Library(Mapping[str, Function]):
    """Decodes a function on first use: most of a SavedModel's serve only training."""

    def __init__(self, protos: Sequence[pb.FunctionDef], data: Buffer, label: str) -> None:
        self._protos = {proto.signature.name: proto for proto in protos}
        self._decoded: dict[str, Function] = {}
        self._data = data
        self._label = label

    def __contains__(self, name: object) -> bool:
        return name in self._protos

    def __iter__(self) -> Iterator[str]:
        return iter(self._protos)

    def __len__(self) -> int:
        return len(self._protos)

    def __getitem__(self, name: str) -> Function:
        if name not in self._decoded:
            with reading(f"Function {name!r} of {self._label}"):
                self._decoded[name] = self._decode(self._protos[name])
        return self._decoded[name]

    def _decode(self, function: pb.FunctionDef) -> Function:
        if function.HasField("mapped"):
            span = function.mapped
            function = wire.parse(pb.FunctionDef, self._data, span.start, span.end)
        _check_node_count(len(function.node_def), f"A function of {self._label}")
        protos = _by_name(function.node_def)
        signature = function.signature
        # The file tells an argument from a node of the same name by syntax, which tensors lose.
        arguments = {
            arg.name: f"{arg.name}:argument" if arg.name in protos else arg.name
            for arg in signature.input_arg
        }
        if len(arguments) != len(signature.input_arg):
            raise Malformed("two arguments have the same name")

        def tensor(text: str) -> Tensor:
            name, *output = text.split(":")
            if not output:
                return arguments.get(name, name), 0
            if name not in protos:
                return name, 0
            return name, self._flat_index(protos[name], output)

        nodes = {}
        for name, proto in protos.items():
            inputs, controls = _split_inputs(proto)
            attrs = Attributes(proto, self._data)
            nodes[name] = Node(name, proto.op, tuple(map(tensor, inputs)), controls, attrs)
        for arg in signature.output_arg:
            if arg.name not in function.ret:
                raise Malformed(f"nothing computes its result {arg.name!r}")
        outputs = tuple(tensor(function.ret[arg.name]) for arg in signature.output_arg)
        control_outputs = tuple(sorted(function.control_ret.values()))
        return Function(signature.name, tuple(arguments.values()), nodes, outputs, control_outputs)

    def _flat_index(self, node: pb.NodeDef, output: list[str]) -> int:
        """The position among all of a node's outputs of [argument] or [argument, index]."""
        wanted, index = output[0], output[1] if len(output) > 1 else "0"
        if len(output) <= 2 and _is_index(index):
            if node.op in self._protos:
                arguments = [arg.name for arg in self._protos[node.op].signature.output_arg]
            elif node.op in OUTPUT_ARGUMENTS:
                arguments = OUTPUT_ARGUMENTS[node.op].split()
            else:
                return int(index)
            position = int(index)
            for argument in arguments:
                name, _, length_attr = argument.partition("*")
                if name == wanted:
                    return position
                position += _list_length(node, length_attr) if length_attr else 1
        raise Malformed(f"node {node.name!r} has no output {':'.join(output)!r}")


def _list_length(node: pb.NodeDef, attr: str) -> int:
    if attr not in node.attr:
        return 0
    value = node.attr[attr]
    return max(value.i, len(value.list.type))

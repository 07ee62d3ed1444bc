"""Runs a file with NMS plugins: tfport's reference for each plugin, and a runtime between them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tfport.targets.onnx.container import DATA_TYPES
from tfport.targets.onnx.onnx_pb2 import ModelProto, NodeProto
from tfport.targets.onnx.tensorrt.plugins import PLUGINS

Arrays = dict[str, np.ndarray]
Run = Callable[[Arrays], Arrays]


def _reads(nodes: Sequence[NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from _reads(attribute.g.node)


def _plugin(node: NodeProto, constants: Arrays) -> Run:
    op = PLUGINS[node.op_type]
    attrs = {a.name: a.f if a.type == a.FLOAT else a.i for a in node.attribute}
    dtypes = [dtype for dtype, _ in op.infer(**attrs)]

    def run(arrays: Arrays) -> Arrays:
        results = op.run([(constants | arrays)[name] for name in node.input], attrs, dtypes)
        return dict(zip(node.output, results, strict=True))

    return run


def _standard(
    model: ModelProto, nodes: list[NodeProto], wanted: set[str], start: Callable[[bytes], Run]
) -> Run:
    """The types of a stage's inputs are only known once the stages before it have run."""
    reads, made = set(_reads(nodes)), {name for node in nodes for name in node.output}
    stage = ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    stage.graph.node.extend(nodes)
    stage.graph.initializer.extend(x for x in model.graph.initializer if x.name in reads)
    for name in sorted(made & wanted):
        stage.graph.output.add(name=name)
    started: list[Run] = []

    def run(arrays: Arrays) -> Arrays:
        feeds = {name: arrays[name] for name in sorted(reads & arrays.keys() - made)}
        if not started:
            for name, array in feeds.items():
                stage.graph.input.add(name=name).type.tensor_type.elem_type = DATA_TYPES[
                    array.dtype
                ]
            started.append(start(stage.SerializeToString()))
        return started[0](feeds)

    return run


def load(path: Path, start: Callable[[bytes], Run]) -> Run:
    """`start` loads a model of standard operators."""
    model = ModelProto.FromString(path.read_bytes())
    outputs = [port.name for port in model.graph.output]
    nodes, stages = model.graph.node, []
    read_by_plugins = set(_reads([node for node in nodes if node.op_type in PLUGINS]))
    constants = {
        x.name: np.frombuffer(x.raw_data, np.float32).reshape(x.dims)
        for x in model.graph.initializer
        if x.name in read_by_plugins
    }
    groups = [list(group) for _, group in itertools.groupby(nodes, lambda n: n.op_type in PLUGINS)]
    for index, group in enumerate(groups):
        if group[0].op_type in PLUGINS:
            stages += [_plugin(node, constants) for node in group]
        else:
            wanted = {*outputs, *(name for later in groups[index + 1 :] for name in _reads(later))}
            stages.append(_standard(model, group, wanted, start))

    def run(feeds: Arrays) -> Arrays:
        arrays = dict(feeds)
        for stage in stages:
            arrays |= stage(arrays)
        return {name: arrays[name] for name in outputs}

    return run

"""The lines with which a user hands the file to TensorRT."""

import shlex

from tfport import ops
from tfport.ir import Graph, Interface, Value
from tfport.targets.plugins import LOAD_PLUGINS
from tfport.targets.uff import plugins

_ON_IMAGES = (ops.conv, ops.conv_transpose, ops.max_pool, ops.average_pool, ops.lrn)


def _is_image(graph: Graph, x: Value) -> bool:
    """Whether an input reaches an operator that tells the parser that it is NHWC."""
    same_layout = {x}
    for node in graph.nodes:
        if not same_layout.isdisjoint(node.inputs):
            if node.op in _ON_IMAGES:
                return True
            if node.op.kind == "elementwise" or node.op in (ops.pad, ops.concat, *ops.REDUCTIONS):
                same_layout.add(node.output)
    return False


def lines(graph: Graph, interface: Interface, file_name: str) -> tuple[str, ...]:
    has_plugins = any(node.op in plugins.EMITTERS for node in graph.nodes)
    calls = [LOAD_PLUGINS] * has_plugins
    flags = [f"--uff={file_name}"]
    for name, x in zip(interface.inputs, graph.inputs, strict=True):
        if _is_image(graph, x):
            sizes, order = (x.shape[3], *x.shape[1:3]), "planar, channels first"
        else:
            sizes, order = (*x.shape[1:], 1, 1)[:3], "in TensorFlow's order"
        calls.append(f"parser.register_input({name!r}, {sizes})  # feed it {order}")
        flags.append(f"--uffInput={name},{','.join(map(str, sizes))}")
    calls += (f"parser.register_output({name!r})" for name in interface.outputs)
    flags += (f"--output={name}" for name in interface.outputs)
    return (*calls, shlex.join(["trtexec", *flags]))

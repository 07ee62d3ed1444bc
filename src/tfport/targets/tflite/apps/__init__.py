"""The profile android: the inputs, outputs and metadata that apps expect."""

from collections.abc import Sequence

from tfport import ops, passes
from tfport.errors import UsageError
from tfport.ir import Builder, Graph, Value
from tfport.ops import FLOAT32, UINT8
from tfport.options import App, Options
from tfport.passes.replay import Replay
from tfport.targets import Adapted
from tfport.targets.tflite.apps import pixels
from tfport.targets.tflite.apps.metadata import Task
from tfport.targets.tflite.apps.roles import Roles, find_roles

_DETECTIONS = "boxes, classes, scores and their count"


def _image_shape(graph: Graph) -> tuple[int, ...] | None:
    """[1, height, width, channels], if the model takes one picture and nothing else."""
    if len(graph.inputs) != 1 or graph.inputs[0].dtype not in (FLOAT32, UINT8):
        return None
    shape = graph.inputs[0].static_shape
    if len(shape) == 3 and any(node.op is ops.conv for node in graph.walk()) and shape[0] > 1:
        shape = (1, *shape)
    return shape if len(shape) == 4 and shape[0] == 1 and shape[3] in (1, 3) else None


def _detections(results: Sequence[Value], roles: Roles, wanted: int | None) -> list[Value]:
    boxes, classes, scores, count = (ops.astype(results[i], FLOAT32) for i in roles.positions)
    if boxes.shape[:-2] not in ((), (1,)):
        raise UsageError(f"apps detect in one picture, and the boxes are {boxes}; make the batch 1")
    length = boxes.shape[-2]
    rows = wanted or length
    if not isinstance(rows, int):
        raise UsageError("this model gives no fixed number of boxes; choose one with --detections")
    if roles.first_class:
        classes = ops.maximum(classes - roles.first_class, 0)
    tables = [ops.reshape(boxes, [1, length, 4])]
    tables += (ops.reshape(x, [1, length]) for x in (classes, scores))
    if rows != length:
        tables = [ops.narrow(ops.pad_axis(x, 1, 0, rows), 1, 0, rows) for x in tables]
        count = ops.minimum(count, rows)
    return [*tables, ops.reshape(count, [1])]


def _wrapped(graph: Graph, image: tuple[int, ...] | None, roles: Roles | None, app: App) -> Graph:
    with Builder() as builder:
        fed = [ops.reshape(builder.input(x.dtype, image or x.shape), x.shape) for x in graph.inputs]
        results = Replay().inline(graph, fed)
        wrapped = builder.finish(_detections(results, roles, app.detections) if roles else results)
    wrapped.forget_sources()
    return wrapped


def _kind_of(outputs: Sequence[Value]) -> str | None:
    x = outputs[0]
    if len(outputs) > 1 or x.dtype != FLOAT32 or not x.is_static or x.shape[:1] != (1,):
        return None
    if x.rank in (2, 4) and x.size == x.shape[-1]:
        return "classifier"
    return "segmenter" if x.rank == 4 else None


def _class_count(graph: Graph, kind: str) -> int | None:
    if kind != "detector":
        return graph.outputs[0].static_shape[-1]
    for node in graph.nodes:
        if node.op in (ops.postprocess, ops.kept_postprocess):
            return node.attrs["settings"].num_classes
    heads = [node for node in passes.optimize(graph).nodes if node.op is ops.detections]
    return heads[0].inputs[1].static_shape[1] if len(heads) == 1 else None


def _task(graph: Graph, name: str, kind: str, app: App) -> tuple[Task, str]:
    mean, std, how = pixels.normalization(graph, name, app)
    labels: tuple[str, ...] = ()
    if app.labels is not None:
        from tfport.targets.tflite.apps.class_names import label_lines

        labels = label_lines(app.labels, _class_count(graph, kind), kind == "detector")
    packed = f"{len(labels)} labels" if labels else "no labels (add them with --labels)"
    return Task(kind, mean, std, labels), f"wrote a {kind}'s metadata with {packed}; {how}"


def adapt(graph: Graph, inputs: Sequence[str], outputs: Sequence[str], options: Options) -> Adapted:
    """The graph's inputs must have fixed shapes."""
    app, image, roles = options.app, _image_shape(graph), find_roles(graph, outputs)
    kind, decisions = "detector" if roles else _kind_of(graph.outputs), []
    if app.detections and not roles:
        raise UsageError(f"this model does not give {_DETECTIONS}; leave out --detections")
    if roles and options.quantization and options.quantization.output_type != "float32":
        raise UsageError("apps read a detector's outputs as float32; leave out --output-type")
    if roles or (image and image != graph.inputs[0].shape):
        graph = _wrapped(graph, image, roles, app)
    if roles:
        chosen = [outputs[position] for position in roles.positions]
        decisions.append(
            f"ordered the outputs as boxes, classes from 0, scores and count, for "
            f"{graph.outputs[0].shape[1]} detections; --detections changes that number"
        )
        if others := [name for name in outputs if name not in chosen]:
            decisions.append(f"left out {', '.join(others)}, which apps do not read")
        outputs = chosen
    if image and kind:
        task, decision = _task(graph, inputs[0], kind, app)
        return Adapted(graph, tuple(outputs), [*decisions, decision], task)
    needs = (
        "one input [1,height,width,1 or 3]"
        if not image
        else f"{_DETECTIONS}, or one float output [1,classes] or [1,height,width,classes]"
    )
    if app.labels is not None or app.mean or app.std:
        raise UsageError(
            f"metadata needs {needs}; choose such tensors with --input and --output, "
            "or leave out --labels, --mean and --std"
        )
    return Adapted(graph, tuple(outputs), [*decisions, f"wrote no metadata, which needs {needs}"])

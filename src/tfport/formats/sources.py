"""Reads each kind of source, once it is known which files belong to it."""

import re
from collections.abc import Sequence

from tfport.errors import FormatError
from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import File, Folder
from tfport.formats.graph import read_graph
from tfport.formats.messages import parse_message
from tfport.formats.meta_graph import choose_meta_graph, read_meta_graph
from tfport.formats.mistakes import not_a_model
from tfport.formats.model import Model
from tfport.formats.recognise import Content, recognise
from tfport.formats.restore_ops import VARIABLE_OPS

_CHECKPOINT_SUFFIX = re.compile(r"(\.meta|\.index|(\.data)?-\d{5}-of-\d{5})$")


def has_variables(model: Model) -> bool:
    return any(node.op in VARIABLE_OPS for node in model.nodes.values())


def checkpoint_prefix(name: str) -> str:
    return _CHECKPOINT_SUFFIX.sub("", name)


def is_shard(name: str) -> bool:
    """Told by name, because a V2 checkpoint's raw weights can look like anything."""
    return re.search(r"\.data-\d{5}-of-\d{5}$", name) is not None


def read_graph_file(file: File) -> Model:
    data = file.map()
    model = read_graph(parse_message(pb.GraphDef, data, file.label), data, file.label)
    model.kind = "graph with variables" if has_variables(model) else "frozen graph"
    return model


def read_saved_model(
    folder: Folder, file: File, signature: str | None, tags: Sequence[str] | None
) -> Model:
    data = file.map()
    saved = parse_message(pb.SavedModel, data, file.label)
    meta = choose_meta_graph(saved, file.label, signature, tags)
    model = read_meta_graph(meta, data, file.label)
    model.kind = "SavedModel"
    if has_variables(model):
        variables = folder.folders.get("variables")
        found = variables and _restore(
            model, meta.saver_def.restore_op_name, variables, "variables"
        )
        if not found and meta.HasField("saver_def"):
            raise FormatError(
                f"{file.label} is a SavedModel without its variables. Put the variables folder "
                "that was exported with it (variables.index, variables.data-*) beside it."
            )
    return model


def read_checkpoint(folder: Folder, graph: File, prefix: str) -> Model:
    """`graph` is a MetaGraph, or a GraphDef with variables."""
    data = graph.map()
    content = recognise(data)
    if content is Content.META_GRAPH:
        meta = parse_message(pb.MetaGraphDef, data, graph.label)
        model, restore_op = read_meta_graph(meta, data, graph.label), meta.saver_def.restore_op_name
    elif content is Content.GRAPH:
        # With no SaverDef to name it, this is the restore op of a default tf.train.Saver.
        model, restore_op = read_graph_file(graph), "save/restore_all"
    else:
        raise not_a_model(data, graph.label)
    if not has_variables(model):
        model.kind = "frozen MetaGraph"
    elif folder.files.get(prefix) != graph and _restore(model, restore_op, folder, prefix):
        model.kind = "checkpoint"
    else:
        raise FormatError(
            f"{graph.label} is a checkpoint's graph without its weights. Put {prefix + '.index'!r} "
            "and its .data-* files beside it, or give the .index file of the weights to use."
        )
    return model


def _restore(model: Model, restore_op: str, folder: Folder, prefix: str) -> bool:
    """Whether the checkpoint exists."""
    # Imported here, so that a frozen graph does not wait for them.
    from tfport.formats.checkpoint import open_checkpoint
    from tfport.formats.variables import Variables

    checkpoint = open_checkpoint(folder, prefix)
    if checkpoint is not None:
        model.variables = Variables(model, restore_op.partition(":")[0], checkpoint)
    return checkpoint is not None

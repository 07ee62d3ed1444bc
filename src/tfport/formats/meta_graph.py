"""A MetaGraph's signatures, and the choice among a SavedModel's MetaGraphs."""

from collections.abc import Iterator, Mapping, Sequence

from tfport.errors import FormatError
from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import Buffer, damaged
from tfport.formats.graph import parse_tensor, read_graph
from tfport.formats.model import Model, Signature
from tfport.formats.tensors import partial_shape

_INIT_SIGNATURE = "__saved_model_init_op"
_TRAIN_SIGNATURE = "__saved_model_train_op"


def read_meta_graph(meta: pb.MetaGraphDef, data: Buffer, label: str) -> Model:
    model = read_graph(meta.graph_def, data, label)
    model.signatures = {
        key: _signature(meta.signature_def[key])
        for key in sorted(meta.signature_def)
        if key not in (_INIT_SIGNATURE, _TRAIN_SIGNATURE)
    }
    return model


def choose_meta_graph(
    saved: pb.SavedModel, label: str, signature: str | None, tags: Sequence[str] | None
) -> pb.MetaGraphDef:
    graphs = list(saved.meta_graphs)
    if not graphs:
        raise damaged(label, "it has no graph")
    if tags:
        graphs = [meta for meta in graphs if _tags(meta) == set(tags)]
        if not graphs:
            raise FormatError(
                f"{label} has no graph tagged {sorted(tags)}. Choose from: {_tag_sets(saved)}."
            )
    graphs = [meta for meta in graphs if (signature or "") in meta.signature_def] or graphs
    serving = [meta for meta in graphs if "serve" in _tags(meta)]
    if not serving and len(graphs) > 1:
        raise FormatError(
            f"{label} has several graphs and none is tagged 'serve'. "
            f"Choose one by its tags: {_tag_sets(saved)}."
        )
    # Further tags, such as gpu and tpu, mark variants for other hardware.
    return min(serving or graphs, key=lambda meta: len(_tags(meta)))


def _tags(meta: pb.MetaGraphDef) -> set[str]:
    return set(meta.meta_info_def.tags)


def _tag_sets(saved: pb.SavedModel) -> str:
    return ", ".join(str(sorted(_tags(meta))) for meta in saved.meta_graphs)


def _signature(proto: pb.SignatureDef) -> Signature:
    inputs = list(_tensors(proto.inputs))
    return Signature(
        inputs={key: parse_tensor(name) for key, name, _ in inputs},
        outputs={key: parse_tensor(name) for key, name, _ in _tensors(proto.outputs)},
        shapes={key: shape for key, _, shape in inputs},
    )


def _tensors(
    infos: Mapping[str, pb.TensorInfo],
) -> Iterator[tuple[str, str, tuple[int | None, ...] | None]]:
    """Key, tensor name and shape. A sparse or ragged tensor gives an entry for each component."""
    for key, info in sorted(infos.items()):
        if info.HasField("coo_sparse"):
            for component in ("indices", "values", "dense_shape"):
                name = getattr(info.coo_sparse, f"{component}_tensor_name")
                yield f"{key}/{component}", name, None
        elif info.HasField("composite_tensor"):
            for index, part in enumerate(info.composite_tensor.components):
                yield from _tensors({f"{key}/{index}": part})
        else:
            known = info.HasField("tensor_shape")
            yield key, info.name, partial_shape(info.tensor_shape) if known else None

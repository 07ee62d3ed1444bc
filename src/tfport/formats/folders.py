"""Chooses the model in a folder or an archive, and the graph that goes with a checkpoint."""

import re
from collections.abc import Sequence
from functools import cached_property

from tfport.errors import FormatError
from tfport.formats.files import Folder
from tfport.formats.limits import MAX_FOLDER_DEPTH
from tfport.formats.mistakes import known_mistake, not_a_model
from tfport.formats.model import Model
from tfport.formats.recognise import Content, decode_text, recognise, text_content
from tfport.formats.sources import (
    checkpoint_prefix,
    has_variables,
    is_shard,
    read_checkpoint,
    read_graph_file,
    read_saved_model,
)
from tfport.text import printable

_GRAPHS = (Content.GRAPH, Content.META_GRAPH, Content.SAVED_MODEL)
_LIKELY_NAME = re.compile(r"(\.(pb|pbtxt|meta|index|ckpt)|-\d+)$", re.IGNORECASE)
_SAVED_MODEL_EXTRAS = ("fingerprint.pb", "keras_metadata.pb")
# A data set can lie beside a model. In a larger folder than this, only likely names are opened.
_MAX_FILES_OPENED = 200


class Survey:
    """What the files of one folder are."""

    def __init__(self, folder: Folder, depth: int = 0) -> None:
        self.folder = folder
        self.depth = depth
        names = sorted(folder.files)
        if len(names) > _MAX_FILES_OPENED:
            names = [name for name in names if _LIKELY_NAME.search(name)]
        names = [name for name in names if not is_shard(name)]
        self._contents = {name: recognise(folder.files[name].map()) for name in names}

    def named(self, *contents: Content) -> list[str]:
        return [name for name, content in self._contents.items() if content in contents]

    @cached_property
    def checkpoints(self) -> list[str]:
        """Their prefixes. A damaged one counts, so that an older one is not used in its place."""
        indexes = [name for name in self.folder.files if name.endswith(".index")]
        return sorted(set(map(checkpoint_prefix, indexes + self.named(Content.TABLE))))

    @cached_property
    def subfolders(self) -> dict[str, "Survey"]:
        """Those with a graph somewhere in them."""
        names = sorted(self.folder.folders) if self.depth < MAX_FOLDER_DEPTH else []
        surveys = {name: Survey(self.folder.folders[name], self.depth + 1) for name in names}
        return {name: s for name, s in surveys.items() if s.named(*_GRAPHS) or s.subfolders}


def read_folder(survey: Survey, signature: str | None, tags: Sequence[str] | None) -> Model:
    folder = survey.folder
    if names := survey.named(Content.SAVED_MODEL):
        name = "saved_model.pb" if "saved_model.pb" in names else names[0]
        return read_saved_model(folder, folder.files[name], signature, tags)
    export = survey.subfolders.get("saved_model") if "saved_model" in folder.folders else None
    if not (export and (signature or tags)) and (model := _frozen_graph(survey)):
        return model
    if export:
        return read_folder(export, signature, tags)
    if survey.named(Content.GRAPH, Content.META_GRAPH):
        if prefix := _latest_checkpoint(survey):
            return read_prefix(survey, prefix)
        if names := survey.named(Content.META_GRAPH):
            return read_prefix(survey, checkpoint_prefix(_only(names, folder)))
        return read_graph_file(folder.files[_only(survey.named(Content.GRAPH), folder)])
    if names := list(survey.subfolders):
        # TensorFlow Serving and Estimator number their exports.
        name = max(names, key=_step) if all(map(str.isdecimal, names)) else _only(names, folder)
        return read_folder(survey.subfolders[name], signature, tags)
    raise _no_model(survey)


def read_latest_checkpoint(survey: Survey) -> Model:
    prefix = _latest_checkpoint(survey)
    if prefix is None:
        raise FormatError(
            f"{survey.folder.label} lacks the checkpoint that its `checkpoint` file names. "
            "Copy the .meta, .index and .data-* files there too."
        )
    return read_prefix(survey, prefix)


def read_prefix(survey: Survey, prefix: str) -> Model:
    """The checkpoint with this prefix, with its own graph or else the one in its folder."""
    folder = survey.folder
    metas = survey.named(Content.META_GRAPH)
    graphs = survey.named(Content.GRAPH)
    if f"{prefix}.meta" in folder.files:
        name = f"{prefix}.meta"
    elif same_run := [name for name in metas if _run(name) == _run(prefix)]:
        # A saver often writes the graph with its first checkpoint only.
        name = max(same_run, key=_step)
    elif names := metas or [n for n in graphs if has_variables(read_graph_file(folder.files[n]))]:
        name = _only(names, folder)
    else:
        raise _no_graph(folder, prefix)
    model = read_checkpoint(folder, folder.files[name], prefix)
    if model.variables and len(survey.checkpoints) > 1:
        model.kind += f" {printable(prefix)}"
    return model


def _frozen_graph(survey: Survey) -> Model | None:
    """Text graphs are not tried: beside other files, one is a slow copy of a training graph."""
    files = survey.folder.files
    binary = [name for name in survey.named(Content.GRAPH) if not text_content(files[name].map())]
    models = {name: read_graph_file(files[name]) for name in binary}
    frozen = [name for name, model in models.items() if not has_variables(model)]
    return models[_only(frozen, survey.folder)] if frozen else None


def _latest_checkpoint(survey: Survey) -> str | None:
    prefixes = survey.checkpoints
    state = survey.folder.files.get("checkpoint")
    if state and (name := _latest_in_state(state.map()[: 1 << 16])) in prefixes:
        return name
    if len(set(map(_run, prefixes))) == 1:
        return max(prefixes, key=_step)
    return _only(prefixes, survey.folder) if prefixes else None


def _latest_in_state(state: bytes) -> str | None:
    """Without its folder, which is often on another machine and must not lead out of this one."""
    from google.protobuf.text_encoding import CUnescape

    match = re.search(r'^\s*model_checkpoint_path\s*:\s*"(.*)"', decode_text(state), re.MULTILINE)
    try:
        path = CUnescape(match[1]).decode() if match else None
    except UnicodeError:
        return None
    # A sharded V1 checkpoint is named by a pattern.
    return path and re.sub(r"-\?{5}-of-\d+$", "", re.split(r"[/\\]", path)[-1])


def _run(name: str) -> str:
    return re.sub(r"-\d+$", "", checkpoint_prefix(name))


def _step(name: str) -> int:
    match = re.search(r"\d{1,18}$", checkpoint_prefix(name))
    return int(match[0]) if match else -1


def _only(names: list[str], folder: Folder) -> str:
    if len(names) > 1:
        listed = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
        raise FormatError(
            f"{folder.label} holds several models: {listed}. "
            "Give the path of one, after unpacking if this is an archive."
        )
    return names[0]


def _no_graph(folder: Folder, prefix: str) -> FormatError:
    return FormatError(
        f"Checkpoint {prefix!r} in {folder.label} has weights but no graph. Put its .meta file "
        "beside it. TensorFlow 2 writes none: give the SavedModel's folder, or restore the "
        "checkpoint in the model's code and export it with tf.saved_model.save."
    )


def _no_model(survey: Survey) -> FormatError:
    folder = survey.folder
    for name, file in folder.files.items():
        if name.lower().endswith((".pb", ".meta")) and name not in _SAVED_MODEL_EXTRAS:
            return not_a_model(file.map(), file.label)
    if prefixes := survey.checkpoints:
        return _no_graph(folder, prefixes[-1])
    for name, file in folder.files.items():
        other = name.lower().endswith((".h5", ".hdf5", ".onnx", ".tflite"))
        if other and (mistake := known_mistake(file.map(), file.label)):
            return mistake
    if len(folder.folders) == 1 and not folder.files and survey.depth < MAX_FOLDER_DEPTH:
        return _no_model(Survey(next(iter(folder.folders.values())), survey.depth + 1))
    return FormatError(
        f"{folder.label} holds no TensorFlow model. "
        "Give a GraphDef, a checkpoint with its .meta file, or a SavedModel's folder."
    )

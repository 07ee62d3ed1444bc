import gzip
import io
import pickle
import random
import zipfile

import onnx
import pytest

from tfport.errors import FormatError
from tfport.formats import load


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "")
    return buffer.getvalue()


def onnx_model(**fields):
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["x"], ["y"])], "g", [], [])
    return onnx.helper.make_model(graph, **fields).SerializeToString()


def decode_everything(path):
    model = load(path)
    return [dict(node.attrs) for node in model.nodes.values()], dict(model.variables)


MISTAKES = [
    (b"", "empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
    (b"\n\n\n<!DOCTYPE html>\n<html>", "web page"),
    (pickle.dumps({}), "PyTorch"),
    (zipped("archive/data.pkl"), "PyTorch"),
    (onnx_model(), "ONNX"),
    (onnx_model(producer_name="pytorch"), "ONNX"),
    (b"\x1c\0\0\0TFL3" + bytes(40), "TFLite"),
    (b'{"format": "graph-model"}', "JSON"),
    (b"item {\n id: 1 }", "label map"),
    (gzip.compress(b"anything"), "Unpack it"),
    (b"# " * 500, "not a TensorFlow model"),
    (b'node { name: "a" op: ', "not valid protobuf text"),
]


@pytest.mark.parametrize(("data", "cause"), MISTAKES, ids=[cause for _, cause in MISTAKES])
def test_a_mistake_is_named(tmp_path, data, cause):
    (tmp_path / "model.pb").write_bytes(data)
    with pytest.raises(FormatError, match=cause):
        load(tmp_path / "model.pb")


@pytest.mark.parametrize("name", ["model.pb", "folder/model.pb"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(FormatError, match="does not exist"):
        load(tmp_path / name)


@pytest.mark.parametrize(
    "name",
    [
        "frozen.pb",
        "frozen.pbtxt",
        "saved_model/saved_model.pb",
        "v1/model.ckpt",
        "v2/model.ckpt.meta",
        "v2/model.ckpt.index",
        "v2/model.ckpt.data-00000-of-00001",
    ],
)
def test_a_truncated_file(zoo, name):
    data = (zoo / name).read_bytes()
    (zoo / name).write_bytes(data[: len(data) // 2])
    with pytest.raises(FormatError, match="truncated"):
        decode_everything(zoo / name)


@pytest.mark.parametrize("name", ["frozen.pb", "saved_model/saved_model.pb", "v2/model.ckpt.meta"])
def test_mutations_raise_only_format_errors(zoo, name):
    original = (zoo / name).read_bytes()
    rng = random.Random(0)
    refused = 0
    for _ in range(200):
        data = bytearray(original)
        # Weights fill the middle of these files.
        data[rng.randrange(-2000, 200)] = rng.randrange(256)
        (zoo / name).write_bytes(data)
        try:
            decode_everything(zoo / name)
        except FormatError:
            refused += 1
    assert 0 < refused < 200

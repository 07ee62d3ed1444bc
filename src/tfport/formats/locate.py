"""Finds the model that a path stands for."""

from collections.abc import Sequence
from pathlib import Path

from tfport.formats import tensorflow_pb2 as pb
from tfport.formats import wire
from tfport.formats.files import disk_file, reading
from tfport.formats.graph import read_graph
from tfport.formats.model import Model


def load(path: Path, signature: str | None = None, tags: Sequence[str] | None = None) -> Model:
    file = disk_file(path)
    data = file.map()
    with reading(file.label):
        return read_graph(wire.parse(pb.GraphDef, data), data, file.label)

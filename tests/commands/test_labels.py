"""Label files as people save them."""

import pytest

from tfport import FormatError
from tfport.labels import read_labels

LABEL_MAP = """# pets
item {
  name: "/m/01yrx"
  id: 17
  display_name: "cat"
  keypoints { id: 0 label: "nose" }
}
item { id: 1, name: 'Bär' }
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LABEL_MAP, {1: "Bär", 17: "cat"}),
        ("???\nBär \n\ntraffic light\n\n", {0: "???", 1: "Bär", 3: "traffic light"}),
    ],
)
def test_reads(tmp_path, text, expected, encoding, newline):
    path = tmp_path / "labels"
    path.write_text(text, encoding, newline=newline)
    assert read_labels(path) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds no labels"),
        ("Bär\n".encode("cp1252"), "save the labels as UTF-8"),
        (b"item { id: 1 name: 'a'", "not a valid label map"),
        (b"item { name: 'a' }", "item 1 of .* needs a name, and an id"),
        (b"item { id: 2000000000 name: 'a' }", "an id from 0 to"),
    ],
)
def test_refuses(tmp_path, data, message):
    path = tmp_path / "labels"
    path.write_bytes(data)
    with pytest.raises(FormatError, match=message):
        read_labels(path)

"""Names the files that people give in place of a TensorFlow model, and says what to do."""

import re
from collections.abc import Iterable

from tfport.errors import FormatError
from tfport.formats.files import Buffer
from tfport.formats.recognise import decode_text

_KERAS = """is a Keras file, which describes layers and holds no graph. Export it as a SavedModel, \
where TensorFlow is installed:
  import keras
  keras.models.load_model("MODEL_FILE", compile=False).export("saved_model")
Then convert the folder saved_model. If the file holds only weights, build the model in code, call \
load_weights, and export that."""
_PYTORCH = "is a PyTorch file or a pickle, not a TensorFlow model. Use PyTorch's own exporters."
_SOURCE = "Give the TensorFlow model that it was made from."

_BINARY = (
    (rb"\x89HDF\r\n", _KERAS),
    (rb"\x80[\x02-\x05]", _PYTORCH),
    (rb"....TFL3", f"is already a TFLite model. {_SOURCE}"),
    # ir_version, then the producer's name or a later field.
    (
        rb"\x08[\x01-\x20](\x12[\x00-\x7f][\x1a -~]|[\x1a\x22\x28\x32\x3a])",
        f"is an ONNX model, and tfport reads TensorFlow's. {_SOURCE}",
    ),
    (rb"7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd", "is an archive, but not zip or tar. Unpack it first."),
)
_TEXT = (
    (r"version https://git-lfs", "is a Git LFS pointer, not the file itself. Run `git lfs pull`."),
    (
        r"<(!doctype|!--|html|head|\?xml)",
        "is a saved web page, not a model. Download the file again from its raw or download link.",
    ),
    (r"[{\[]", "is JSON, such as a Keras or TensorFlow.js description. Export a SavedModel."),
    (
        r"(#.*\n\s*)*(item|model) *\{",
        "is a label map or a pipeline's settings. Give the model itself.",
    ),
)
_ZIP_MEMBERS = {"model.weights.h5": _KERAS, "data.pkl": _PYTORCH}


def known_mistake(data: Buffer, label: str) -> FormatError | None:
    head = data[:1024]
    text = decode_text(head).lstrip()
    causes = [cause for pattern, cause in _BINARY if re.match(pattern, head, re.DOTALL)]
    causes += [cause for pattern, cause in _TEXT if re.match(pattern, text, re.IGNORECASE)]
    return FormatError(f"{label} {causes[0]}") if causes else None


def not_a_model(data: Buffer, label: str) -> FormatError:
    if not data:
        return FormatError(f"{label} is empty. Copy or export it again.")
    return known_mistake(data, label) or FormatError(
        f"{label} is not a TensorFlow model, or is truncated or damaged. "
        "Give a GraphDef, a checkpoint, a SavedModel, or a zip or tar archive of one."
    )


def refuse_other_frameworks(zip_members: Iterable[str], label: str) -> None:
    """Keras 3 and PyTorch save their models as zip files."""
    names = {name.rpartition("/")[2] for name in zip_members}
    if not any(name.endswith((".pb", ".pbtxt", ".meta")) for name in names):
        for member, cause in _ZIP_MEMBERS.items():
            if member in names:
                raise FormatError(f"{label} {cause}")

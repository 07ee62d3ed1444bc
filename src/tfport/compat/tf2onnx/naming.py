"""tf2onnx's names and defaults, as options of `tfport.convert`."""

from collections.abc import Mapping, Sequence

from tfport.compat.conversion import Conversion
from tfport.errors import UsageError

DEFAULT_OPSET = 15
CUSTOM_OPS = "tfport writes standard operators only; leave it out, or cut the graph before the op"


def with_index(name: str) -> str:
    return name if name.rpartition(":")[2].isdecimal() and ":" in name else f"{name}:0"


def renamed(conversion: Conversion, names: Mapping[str, str]) -> Conversion:
    """`names` has the file's name for each input and output."""
    plain = {old.removesuffix(":0"): new for old, new in names.items()}
    return conversion.with_options(rename={old: new for old, new in plain.items() if old != new})


def check_targets(targets: Sequence[str]) -> None:
    if others := [target for target in targets if target != "tensorrt"]:
        raise UsageError(
            f"the target {others[0]} is not supported: tfport writes standard ONNX; leave it out"
        )
    if targets:
        raise UsageError(
            "the target tensorrt needs a version: use tfport convert with --for tensorrt-8.2, "
            "or the version that you have"
        )

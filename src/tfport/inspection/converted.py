"""Inspects a .tflite, .onnx or .uff file."""

import shlex
from collections import Counter
from pathlib import Path

from tfport.inspection.report import Made, Report
from tfport.running.feeds import image_layout
from tfport.targets.listing import Listing


def inspect_converted(path: Path, listing: Listing) -> Report:
    takes_image = len(listing.inputs) == 1 and image_layout(listing.inputs[0])
    sample = "photo.jpg" if takes_image else "inputs.npz"
    made = (Made(x, operator.type) for operator in listing.operators for x in operator.outputs)
    return Report(
        path=str(path),
        format=listing.format,
        inputs=listing.inputs,
        outputs=listing.outputs,
        signatures=listing.signatures,
        ops=dict(Counter(operator.type for operator in listing.operators).most_common()),
        parameters=listing.parameters,
        multiply_adds=listing.multiply_adds,
        command=shlex.join(["tfport", "run", str(path), sample]),
        counted_at=(),
        training_flags={},
        decisions=(),
        blockers={},
        tensors=(*(Made(x, "input") for x in listing.inputs), *made),
    )

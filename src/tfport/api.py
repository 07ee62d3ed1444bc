"""The pipeline from a saved model to a checked file."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tfport import formats, frontend, passes, targets
from tfport.destination import staged
from tfport.errors import ConversionError, UnsupportedError, UsageError
from tfport.ir import Interface, Value
from tfport.options import Inputs, Options, PathLike, Request, make_request
from tfport.passes import channels, sizes
from tfport.receipt import Receipt, TensorInfo, Verification

if TYPE_CHECKING:
    from tfport.verify import Runner

Progress = Callable[[str, float], None]
_SCAFFOLDING = (
    "Switch",
    "Merge",
    "Enter",
    "Exit",
    "TensorArray",
    "TensorList",
    "Identity",
    "CheckNumerics",
)


def convert(
    model: PathLike,
    destination: PathLike,
    *,
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    pin: Mapping[str, Any] | None = None,
    opset: int | None = None,
    nchw_inputs: Iterable[str] | None = None,
    nchw_outputs: Iterable[str] | None = None,
    verify: bool = True,
    data: Any = None,
    progress: Progress | None = None,
) -> Receipt:
    """Converts a TensorFlow model to the format that the destination's suffix names.

    Args:
        inputs: Tensor names, or a mapping from them to shapes with None for a dynamic size.
        outputs: Tensor names. "x" and "x:0" are the same tensor.
        signature: A SavedModel's signature, whose keys then name the inputs and outputs.
        pin: Tensors to fix at a value.
        opset: The ONNX opset.
        nchw_inputs: NHWC inputs that the file is to take as NCHW. Their shapes stay NHWC in `inputs`.
        nchw_outputs: NHWC outputs that the file is to give as NCHW.
        verify: Whether to run the file and compare it with the model.
        data: Inputs to verify on: a .npy or .npz file, a {name: array}, or an iterable of those.
        progress: Called with the name of each stage, and the share of the work that is done.

    Raises:
        ConversionError: Nothing was written, and an existing destination is untouched.
    """
    request = make_request(inputs, outputs, signature, pin, nchw_inputs, nchw_outputs)
    source, destination = Path(model).expanduser(), Path(destination).expanduser()
    target = destination.suffix[1:].lower()
    if target not in targets.TARGETS:
        suffixes = ", ".join(f".{name}" for name in targets.TARGETS)
        raise UsageError(
            f"the output's suffix picks the format, so end {destination} in one of {suffixes}"
        )
    if opset is not None and target != "onnx":
        raise UsageError("an opset only applies to .onnx; leave it out")
    if data is not None and not verify:
        raise UsageError("data is only used for verification; leave it out, or verify")
    try:
        with staged(destination, source) as path, _runner(target, verify) as runner:
            receipt = _convert(
                source, path, target, request, Options(opset), runner, data, progress
            )
    except targets.NeedsOnnx as refusal:
        command = request.command(source, destination.with_suffix(".onnx"))
        raise UnsupportedError(f"{refusal}\nTensorRT also reads ONNX: {command}") from None
    except ConversionError:
        raise
    except MemoryError:
        raise ConversionError(
            "the conversion ran out of memory; give smaller input shapes"
        ) from None
    except Exception as error:
        raise ConversionError(
            f"tfport failed on this model ({type(error).__name__}: {error}). If the file is not "
            "damaged, this is a fault in tfport: please report it."
        ) from error
    return receipt._replace(path=str(destination))


def _runner(target: str, verify: bool) -> "contextlib.AbstractContextManager[Runner | None]":
    if not verify:
        return contextlib.nullcontext()
    from tfport.verify import Runner

    return Runner(target)


def _convert(
    source: Path,
    path: Path,
    target_name: str,
    request: Request,
    options: Options,
    runner: "Runner | None",
    data: Any,
    progress: Progress | None,
) -> Receipt:
    report = progress or (lambda stage, share: None)
    target = targets.target(target_name)
    report("reading", 0.0)
    model = formats.load(source, request.signature)
    report("importing", 0.1)
    imported = _import(model, request, target)
    imported = imported._replace(
        graph=channels.first_at_edges(imported.graph, imported.inputs, imported.outputs, request)
    )
    report("optimising", 0.3)
    optimised = passes.optimize(imported.graph)
    interface = Interface(imported.inputs, imported.outputs, sizes.start_shapes(optimised))
    notes: set[str] = set()
    lowered = target.lower(optimised, options, notes)
    report("writing", 0.5)
    write = functools.partial(target.write, options=options)
    written = write(lowered, interface, path)
    verification = Verification("skipped")
    if runner:
        from tfport.verify import Subject, verify

        report("verifying", 0.6)
        other = next(sizes.working_shapes(optimised, interface.start_shapes), None)
        verification = verify(
            Subject(path, imported.graph, lowered, interface, write, other), runner, data
        )
    return Receipt(
        path=str(path),
        target=target_name,
        source=model.kind,
        size=sum(file.stat().st_size for file in path.parent.iterdir()),
        inputs=tuple(map(_info, interface.inputs, lowered.inputs, interface.start_shapes)),
        outputs=tuple(map(_info, interface.outputs, lowered.outputs)),
        decisions=(*imported.decisions, *sorted(notes), *written.notes),
        source_nodes=len(model.nodes) + imported.inlined_nodes,
        removed=_removed(model, imported.unused),
        operators=dict(written.operators.most_common()),
        oldest_runtime=written.runtime,
        verification=verification,
        usage=written.usage,
    )


def _import(model: formats.Model, request: Request, target: ModuleType) -> frontend.Imported:
    """The model, from later tensors if the target cannot take the inputs that were found."""
    whole = frontend.import_model(model, request)
    later_inputs = None if request.inputs else getattr(target, "later_inputs", None)
    if later_inputs and (cut := later_inputs(whole.graph, whole.inputs)):
        shapes = {name: _info(name, x).shape for name, x in cut.inputs.items()}
        # A tensor inside a function or a loop cannot be an input; the target then refuses.
        with contextlib.suppress(ConversionError):
            part = frontend.import_model(model, request._replace(inputs=dict(shapes)))
            if (part.inputs, part.outputs) == (tuple(shapes), whole.outputs):
                return part._replace(decisions=[*part.decisions, cut.decision])
    return whole


def _info(name: str, value: Value, start: tuple[int, ...] | None = None) -> TensorInfo:
    shape = tuple(dim if isinstance(dim, int) else None for dim in value.shape)
    return TensorInfo(name, value.dtype.name, shape, start if None in shape else None)


def _removed(model: formats.Model, unused: Counter[str]) -> dict[str, int]:
    """By op, the nodes that the outputs do not need, and those that only pass values along."""
    passing = Counter(node.op for node in model.nodes.values() if node.op.startswith(_SCAFFOLDING))
    counts = (unused | passing).most_common()
    return dict(sorted(counts, key=lambda entry: entry[0] in ("Const", "Identity")))

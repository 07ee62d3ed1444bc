"""The pipeline from a saved model to a checked file."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tfport import formats, frontend, passes, targets
from tfport.errors import ConversionError
from tfport.ir import Interface, Value
from tfport.options import Options, Request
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


def run(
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

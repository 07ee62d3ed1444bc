"""The pipeline from a saved model to a checked file."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfport import formats, frontend, passes, targets
from tfport.errors import ConversionError, UnsupportedError, UsageError
from tfport.ir import Graph, Interface, ShapeError, Value
from tfport.options import Options, Request
from tfport.passes import channels, sizes
from tfport.receipt import Receipt, TensorInfo, Verification
from tfport.targets import Target
from tfport.text import show_shape

if TYPE_CHECKING:
    from tfport.verify import Runner

Progress = Callable[[str, float], None]
_CODE = (".c", ".h")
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


@contextlib.contextmanager
def _judging_the_model() -> Iterator[None]:
    """A model may overflow or divide by zero as it likes, but its shapes have to agree."""
    try:
        with np.errstate(all="ignore"):
            yield
    except ShapeError as error:
        raise UnsupportedError(
            f"{error.origin or 'a node'} does not fit its inputs: {error}. "
            "Give other shapes with --input, or end the model before it with --output."
        ) from None


@_judging_the_model()
def run(
    source: Path,
    path: Path,
    target_name: str,
    request: Request,
    options: Options,
    runner: "Runner | None",
    data: Any,
    progress: Progress | None,
    destination: Path | None = None,
    page: Path | None = None,
) -> Receipt:
    """Writes the file at `path`, which will move to `destination`, and a report at `page`."""
    report = progress or (lambda stage, share: None)
    target = targets.target(target_name)
    report("reading", 0.0)
    model = formats.load(source, request.signature, request.tags)
    report("importing", 0.1)
    imported, optimised, interface, plugged = prepare(model, request, target, options, report)
    notes: set[str] = set()
    quantized = None
    if settings := options.quantization:
        from tfport import quantize

        report("quantising", 0.35)
        assert target.integer_form
        form = target.integer_form(options)
        lowered = target.lower(quantize.prepare(optimised, settings, form), options, notes)
        quantized = quantize.quantize(lowered, imported.inputs, settings, form, notes)
        lowered = quantized.graph
    else:
        lowered = target.lower(optimised, options, notes)
    report("writing", 0.5)

    def write(graph: Graph, interface: Interface, path: Path) -> targets.Written:
        return target.write(graph, interface, path, options)

    written = write(lowered, interface, path)
    verification, accuracy = Verification("skipped"), None
    if runner:
        from tfport.verify import Subject, verify

        report("verifying", 0.6)
        other = next(sizes.working_shapes(optimised, interface.start_shapes), None)
        subject = Subject(path, imported.graph, lowered, interface, write, other)
        if plugged:
            from tfport.verify.plugins import measured_difference

            data = list(data) if isinstance(data, Iterator) else data
            imported.decisions.append(measured_difference(subject, plugged.selections, data))
        if quantized:
            from tfport.verify.quantized import verify_quantized

            verification, accuracy = verify_quantized(subject, quantized, runner, data)
        else:
            verification = verify(subject, runner, data)
    receipt = Receipt(
        path=str(destination or path),
        target=target_name,
        source=model.kind,
        size=sum(file.stat().st_size for file in path.parent.iterdir() if file.suffix not in _CODE),
        inputs=tuple(map(_info, interface.inputs, lowered.inputs, interface.start_shapes)),
        outputs=tuple(map(_info, interface.outputs, lowered.outputs)),
        decisions=(*imported.decisions, *sorted(notes), *written.notes),
        source_nodes=len(model.nodes) + imported.inlined_nodes,
        removed=_removed(model, imported.unused),
        operators=dict(written.operators.most_common()),
        oldest_runtime=written.runtime,
        verification=verification,
        usage=written.usage,
        accuracy=accuracy,
    )
    if page:
        from tfport.report import page as render

        source_operators = Counter(node.op for node in model.nodes.values())
        page.write_text(render(receipt, source_operators, lowered), encoding="utf-8")
    return receipt


@_judging_the_model()
def prepare(
    model: formats.Model, request: Request, target: Target, options: Options, report: Progress
) -> "tuple[frontend.Imported, Graph, Interface, targets.Plugged | None]":
    """What the file has to compute, the same optimised, its names, and any plugins in it."""
    imported = _import(model, request, target)
    if target.needs_fixed_shapes(options):
        imported = _at_start_shapes(model, request, imported)
    imported = imported._replace(
        graph=channels.first_at_edges(imported.graph, imported.inputs, imported.outputs, request)
    )
    task = None
    if adapted := target.adapt(imported.graph, imported.inputs, imported.outputs, options):
        graph, names, found, task = adapted
        imported = imported._replace(
            graph=graph, outputs=names, decisions=imported.decisions + found
        )
    report("optimising", 0.3)
    optimised = passes.optimize(imported.graph)
    interface = Interface(imported.inputs, imported.outputs, sizes.start_shapes(optimised))
    if plugged := target.with_plugins(optimised, imported.graph, interface, options):
        optimised, interface = plugged.graph, plugged.interface
        decisions = [*imported.decisions, *plugged.notes]
        imported = imported._replace(graph=plugged.reference, decisions=decisions)
    interface = _as_named(interface, request)._replace(task=task)
    return imported, optimised, interface, plugged


def _import(model: formats.Model, request: Request, target: Target) -> frontend.Imported:
    """The model, from later tensors if the target cannot take the inputs that were found."""
    whole = frontend.import_model(model, request)
    if not request.inputs and (cut := target.later_inputs(whole.graph, whole.inputs)):
        shapes = {name: _info(name, x).shape for name, x in cut.inputs.items()}
        # A tensor inside a function or a loop cannot be an input; the target then refuses.
        with contextlib.suppress(ConversionError):
            part = frontend.import_model(model, request._replace(inputs=dict(shapes)))
            if (part.inputs, part.outputs) == (tuple(shapes), whole.outputs):
                return part._replace(decisions=[*part.decisions, cut.decision])
    return whole


def _at_start_shapes(
    model: formats.Model, request: Request, imported: frontend.Imported
) -> frontend.Imported:
    """Imported again rather than resized, as loops over a batch of one then leave no trace."""
    if all(x.is_static for x in imported.graph.inputs):
        return imported
    starts = sizes.start_shapes(passes.optimize(imported.graph))
    shapes = dict(zip(imported.inputs, starts, strict=True))
    fixed = frontend.import_model(model, request._replace(inputs=dict(shapes)))
    decisions = [
        f"fixed {name} at {show_shape(shape)}; --input gives it another size"
        for (name, shape), x in zip(shapes.items(), imported.graph.inputs, strict=True)
        if not x.is_static
    ]
    return fixed._replace(decisions=imported.decisions + decisions)


def _as_named(interface: Interface, request: Request) -> Interface:
    old = dict.fromkeys(interface.inputs + interface.outputs)
    new = {name: name for name in old} | {a.removesuffix(":0"): b for a, b in request.rename}
    if unknown := new.keys() - old.keys():
        raise UsageError(f"cannot rename {min(unknown)}; choose from {', '.join(old)}")
    if len(set(filter(None, new.values()))) < len(old):
        raise UsageError("after renaming, each input and output needs a name of its own")
    return interface._replace(
        inputs=tuple(new[name] for name in interface.inputs),
        outputs=tuple(new[name] for name in interface.outputs),
        signature=request.signature or interface.signature,
    )


def _info(name: str, value: Value, start: tuple[int, ...] | None = None) -> TensorInfo:
    shape = tuple(dim if isinstance(dim, int) else None for dim in value.shape)
    info = TensorInfo(name, value.stored_dtype.name, shape, start if None in shape else None)
    grid = value.grid
    return info._replace(scale=float(grid.scale), zero_point=grid.zero) if grid else info


def _removed(model: formats.Model, unused: Counter[str]) -> dict[str, int]:
    """By op, the nodes that the outputs do not need, and those that only pass values along."""
    passing = Counter(node.op for node in model.nodes.values() if node.op.startswith(_SCAFFOLDING))
    counts = (unused | passing).most_common()
    return dict(sorted(counts, key=lambda entry: entry[0] in ("Const", "Identity")))

"""The pipeline from a saved model to a checked file."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfport import formats, frontend, targets
from tfport.ir import Graph, Interface, Value
from tfport.options import Options, Request
from tfport.passes import sizes
from tfport.preparation import Source, judging_the_model, prepare, without_collecting
from tfport.receipt import Receipt, TensorInfo, Verification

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


def _silent(stage: str, share: float) -> None:
    pass


@without_collecting()
def read(path: Path, request: Request, progress: Progress | None = None) -> Source:
    report = progress or _silent
    report("reading", 0.0)
    model = formats.load(path, request.signature, request.tags)
    report("importing", 0.1)
    with judging_the_model():
        return Source(model, request, frontend.import_model(model, request))


@judging_the_model()
def run(
    source: Source,
    path: Path,
    target_name: str,
    options: Options,
    runner: "Runner | None" = None,
    data: Any = None,
    progress: Progress | None = None,
    destination: Path | None = None,
    page: Path | None = None,
) -> Receipt:
    """Writes the file at `path`, which will move to `destination`, and a report at `page`."""
    model, target, report = source.model, targets.target(target_name), progress or _silent
    report("optimising", 0.3)
    imported, optimised, interface, plugged = prepare(source, target, options)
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
        with without_collecting():
            lowered = target.lower(optimised, options, notes)
    report("writing", 0.5)

    @without_collecting()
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

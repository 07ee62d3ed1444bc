"""From an imported model to what a file has to compute, as the target and the user lay it out."""

import contextlib
import gc
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfport import formats, frontend, passes, targets
from tfport.errors import ConversionError, UnsupportedError, UsageError
from tfport.ir import Graph, Interface, ShapeError
from tfport.options import Options, Request
from tfport.passes import channels, sizes
from tfport.targets import Target
from tfport.text import show_shape


class Source(NamedTuple):
    """A model, the part of it that is asked for, and that part imported."""

    model: formats.Model
    request: Request
    whole: frontend.Imported


class Prepared(NamedTuple):
    imported: frontend.Imported
    optimised: Graph
    interface: Interface
    plugged: targets.Plugged | None


@contextlib.contextmanager
def judging_the_model() -> Iterator[None]:
    """A model may overflow or divide by zero as it likes, but its shapes have to agree."""
    try:
        with np.errstate(all="ignore"):
            yield
    except ShapeError as error:
        raise UnsupportedError(
            f"{error.origin or 'a node'} does not fit its inputs: {error}. "
            "Give other shapes with --input, or end the model before it with --output."
        ) from None


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """A graph is many small objects that all stay alive, so looking for garbage only costs time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@judging_the_model()
@without_collecting()
def prepare(source: Source, target: Target, options: Options) -> Prepared:
    model, request, _ = source
    imported = _from_later_inputs(source, target)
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
    optimised = passes.optimize(imported.graph)
    interface = Interface(imported.inputs, imported.outputs, sizes.start_shapes(optimised))
    if plugged := target.with_plugins(optimised, imported.graph, interface, options):
        optimised, interface = plugged.graph, plugged.interface
        decisions = [*imported.decisions, *plugged.notes]
        imported = imported._replace(graph=plugged.reference, decisions=decisions)
    interface = _as_named(interface, request)._replace(task=task)
    return Prepared(imported, optimised, interface, plugged)


def _from_later_inputs(source: Source, target: Target) -> frontend.Imported:
    """The model, from later tensors if the target cannot take the inputs that were found."""
    model, request, whole = source
    if not request.inputs and (cut := target.later_inputs(whole.graph, whole.inputs)):
        shapes = {
            name: tuple(n if isinstance(n, int) else None for n in x.shape)
            for name, x in cut.inputs.items()
        }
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

"""int8, int16 and uint8: weights and activations are integers."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from tfport import ops
from tfport.errors import UnsupportedError, UsageError
from tfport.ir import Graph, Node, Value
from tfport.ops.evaluation import evaluate
from tfport.ops.quantization import relative_error
from tfport.options import Quantization
from tfport.passes.integer import IntegerForm
from tfport.quantize import equalise, fitting, intervals, ranges, roles, selection
from tfport.quantize.calibration import Reader, Sample
from tfport.quantize.grids import Layout
from tfport.quantize.outcome import Quantized
from tfport.quantize.plan import Plan, simulate
from tfport.quantize.reforming import Reform
from tfport.quantize.selection import is_float
from tfport.quantize.survey import MANY_SAMPLES, Survey

_HUGE = 1e18  # models write infinity as a large number, too
_WORTH_A_REFORM = 0.97  # of the error without
_RUINED = 0.25  # as a relative error


class Quantizer:
    def __init__(
        self,
        graph: Graph,
        names: Sequence[str],
        settings: Quantization,
        form: IntegerForm,
        kept: Collection[str],
        notes: set[str],
    ) -> None:
        if unknown := settings.input_ranges.keys() - set(names):
            raise UsageError(f"{min(unknown)} is not an input; give ranges for {', '.join(names)}")
        self.graph, self.names, self.settings = graph, names, settings
        self.form, self.notes = form, notes
        self.dtype = np.dtype(settings.mode)
        self.users = selection.users_of(graph)
        self.given = {
            x: settings.input_ranges[name]
            for x, name in zip(graph.inputs, names, strict=True)
            if name in settings.input_ranges and is_float(x)
        }
        self.barred = {node for node in graph.nodes if node.origin in kept or _is_infinite(node)}
        self.copying: Collection[Node] = ()

    def run(self) -> Quantized:
        if self.settings.calibration is None:
            return self._finish(self._from_known_ranges())
        return self._from_data()

    def _layout(self, has_range: Callable[[Value], bool] = lambda x: True) -> Layout:
        """Of as many nodes as there are ranges for."""
        while True:
            integer = selection.integer_nodes(
                self.graph, self.users, self.form, lambda node: node not in self.barred
            )
            layout = Layout(self.graph, self.users, integer, self.form, self.copying)
            lacking = {x for x in layout.measured() if not has_range(x)}
            if not lacking:
                return layout
            self.barred.update(
                node
                for node in integer
                if any(
                    layout.deciders.get(x) in lacking for x in (*roles.data(node), *node.outputs)
                )
            )

    def _from_known_ranges(self) -> Plan:
        known, default = intervals.known_spans(self.graph, self.given), self.settings.default_range
        spans = {x: span for x, span in known.items() if np.isfinite(span).all()}
        is_trained = any(node.op is ops.trained_range for node in self.graph.nodes)
        if not is_trained and not default:
            raise UsageError(
                f"{self.settings.mode} needs the range of each tensor, and the model was not "
                "trained with FakeQuant; give typical inputs with --calibration, or use "
                "--quantize dynamic"
            )
        layout = self._layout(lambda x: x in spans or default is not None)
        if is_trained:
            widened = ", made symmetric" * self.form.symmetric
            self.notes.add(f"the ranges are those that the model was trained with{widened}")
        if default and (guessed := sum(x not in spans for x in layout.measured())):
            self.notes.add(
                f"{guessed} tensors take the default range {default[0]:g} to {default[1]:g}"
            )
        grids = layout.grids(self.dtype, lambda x: spans.get(x) or default or (0, 0), {})
        return Plan(self.graph, layout, self.dtype, grids, {})

    def _watched(self) -> tuple[Graph, dict[Value, int | None]]:
        """The part of the graph to survey, and its tensors with the channel axis of each."""
        layout = self._layout()
        needed = Graph(self.graph.inputs, self.graph.nodes, list(layout.deciders))
        axes: dict[Value, int | None] = dict.fromkeys([*needed.inputs, *layout.measured()])
        for node in layout.nodes:  # those that may turn out to be better in float
            if node.op not in roles.LAYERS and not roles.picks(node):
                axes.update(
                    (x, None) for x in (*roles.data(node), node.output) if not x.is_constant
                )
        for stretch in equalise.stretches(self.graph, self.users, layout.integer):
            axes.update((x, axis) for x, axis in stretch.axes.items() if x in axes)
        return needed, axes

    def _from_data(self) -> Quantized:
        needed, axes = self._watched()
        reader = Reader(self.graph, self.names, self.settings.input_ranges, self.notes)
        survey = Survey(needed, axes, reader.samples(self.settings.calibration))
        survey.check_inputs(needed.inputs, self.names, self.settings.input_ranges)
        fed = (
            f"{name} from {survey.span(x)[0]:.4g} to {survey.span(x)[1]:.4g}"
            for x, name in zip(needed.inputs, self.names, strict=True)
        )
        self.notes.add(f"calibrated on {survey.count} samples, with {', '.join(fed)}")

        def by_extremes() -> Plan:
            layout = self._layout(lambda x: x in axes and bool(np.isfinite(survey.span(x)).all()))
            grids = layout.grids(self.dtype, lambda x: self.given.get(x) or survey.span(x), {})
            return Plan(self.graph, layout, self.dtype, grids, {})

        plain = by_extremes()
        if not self.settings.integer_only and (ruined := self._ruined(plain, survey.kept[:2])):
            self.barred |= ruined
            plain = by_extremes()
        result = self._best(plain, survey)
        result.samples, result.held_back = survey.held or survey.kept, bool(survey.held)
        return result

    def _ruined(self, plan: Plan, samples: Sequence[Sample]) -> set[Node]:
        """Nodes without weights that no grid suits, as with an attention mask of -10000."""
        nodes = [node for node in plan.layout.nodes if node.op not in roles.LAYERS]
        graph, mapped = plan.build(self.graph, ops.FLOAT32, ops.FLOAT32)
        losses = Quantized(graph, self.graph, mapped, set(nodes)).losses(samples)
        return {node for node in nodes if losses.get(node.origin, 0) > _RUINED}

    def _refined(self, cut: Graph, layout: Layout, survey: Survey) -> Plan:
        measured = {x for x in layout.measured() if x not in self.given}
        gain = {}
        # One scale serves all of a uint8 layer's weights, and gains would pull those apart.
        for stretch in equalise.stretches(self.graph, self.users, layout.integer):
            peaks = {x: survey.peaks[x] for x in stretch.axes if x in measured}
            if self.dtype != ops.UINT8 and all(known.axis is not None for known in peaks.values()):
                gains = equalise.gains(stretch, peaks, survey.is_open)
                for x, axis in stretch.axes.items():
                    gain[x] = gains.reshape(-1, *[1] * (x.rank - 1 - axis))
        known = ranges.costs(cut, survey, measured, gain)
        bounds = intervals.known_spans(self.graph, {})
        spans = ranges.best_spans(known, self.dtype, self.form.symmetric, bounds) | self.given
        grids = layout.grids(self.dtype, spans.__getitem__, known)
        plan = Plan(self.graph, layout, self.dtype, grids, gain)
        plan.offsets = layout.offsets(grids)
        fitting.fit(plan, survey.kept)
        return plan

    def _best(self, plain: Plan, survey: Survey) -> Quantized:
        """Of minima and maxima, the refined plan, and that of a reformed graph, by their errors."""
        ends = selection.last_tensors(self.graph, plain.integer)
        cut = Graph(self.graph.inputs, self.graph.nodes, ends)
        exact = [array for sample in survey.kept for array in evaluate(cut, sample)]

        def error(plan: Plan, ends: Sequence[Value]) -> float:
            part = Graph(plan.graph.inputs, plan.graph.nodes, ends)
            graph, _ = plan.build(part, ops.FLOAT32, ops.FLOAT32)
            return relative_error([a for s in survey.kept for a in simulate(graph, s)], exact)

        refined = self._refined(cut, plain.layout, survey)
        by_extremes, by_costs = error(plain, ends), error(refined, ends)
        if reform := self._reform(plain.integer, survey):
            other = Quantizer(reform.graph, self.names, self.settings, self.form, (), self.notes)
            ends = [reform.mapped[x] for x in ends]
            plan = other._of_a_reform(reform, ends, survey)
            if error(plan, ends) < _WORTH_A_REFORM * min(by_extremes, by_costs):
                self.notes.update(reform.notes)
                return other._finish(plan)
        if not by_extremes < by_costs:
            return self._finish(refined)
        self.notes.add("ranges are plain minima and maxima, which did best on this data")
        return self._finish(plain)

    def _reform(self, integer: Collection[Node], survey: Survey) -> Reform | None:
        if self.dtype != ops.INT8 or self.form.symmetric or len(survey.kept) < MANY_SAMPLES:
            return None
        reform = Reform(self.graph, integer, survey.kept)
        if self.form.may_grow:
            if self.settings.input_type == "float32" and not self.given:
                reform.split_inputs(list(map(survey.span, self.graph.inputs)))
            reform.average_heads()
        reform.reuse_channels(self.form.may_grow)
        return reform if reform.notes else None

    def _of_a_reform(self, reform: Reform, ends: Sequence[Value], first: Survey) -> Plan:
        self.barred = set(self.graph.nodes) - reform.integer
        self.copying = reform.copying
        survey = Survey(*self._watched(), first.kept, holds_back=False)
        for old, peaks in first.peaks.items():  # those are of all data, not just the kept samples
            x = reform.mapped.get(old)
            if x in survey.peaks and x not in reform.fresh and survey.peaks[x].axis == peaks.axis:
                survey.peaks[x] = peaks
        cut = Graph(self.graph.inputs, self.graph.nodes, ends)
        return self._refined(cut, self._layout(), survey)

    def _finish(self, plan: Plan) -> Quantized:
        settings = self.settings
        edges = np.dtype(settings.input_type), np.dtype(settings.output_type)
        graph, mapped = plan.build(self.graph, *edges)
        floats = [
            node
            for node in self.graph.nodes
            if node not in plan.integer
            and not plan.reads_bytes(node)
            and any(map(is_float, (*node.operands, *node.outputs)))
        ]
        if self.form.only_inputs:
            floats = [node for node in floats if node.op in roles.LAYERS or node.regions]
        if floats and settings.integer_only:
            raise UnsupportedError(
                f"these lack a range or an integer kernel: {_listed(floats)}\n"
                "Leave out --integer-only, or cut them off with --input and --output."
            )
        if floats:
            self.notes.add(f"in float: {_listed(floats)}")
        for values, dtype, side in zip(
            (graph.inputs, graph.outputs), edges, ("in", "out"), strict=True
        ):
            if dtype != ops.FLOAT32 and any(is_float(x) and not x.grid for x in values):
                raise UnsupportedError(
                    f"an {side}put belongs to an operator that stays float, so it cannot be "
                    f"{dtype}; leave out --{side}put-type, or cut that part off with --{side}put"
                )
        return Quantized(graph, self.graph, mapped, plan.integer, plan.gain)


def _is_infinite(node: Node) -> bool:
    constants = (x for x in node.inputs if x.is_constant and is_float(x))
    return any(not (np.abs(x.array) < _HUGE).all() for x in constants)


def _listed(nodes: Sequence[Node]) -> str:
    """Layers by name, since they matter most, and the rest by kind."""
    layers = [node.origin for node in nodes if node.op in roles.LAYERS]
    kinds = Counter(node.op.name for node in nodes if node.op not in roles.LAYERS)
    first = {node.op.name: node.origin for node in reversed(nodes)}
    parts = layers + [f"{count} {kind} ({first[kind]})" for kind, count in kinds.most_common()]
    return ", ".join(parts[:4]) + f" and more, {len(nodes)} operators in all" * (len(parts) > 4)

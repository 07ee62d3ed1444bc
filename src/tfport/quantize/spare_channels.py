"""Gives the places of channels that others can stand in for to those that need more levels.

It rewrites what lies between two layers as a plain ReLU of the features that matter most, each of
which then has the whole grid to itself.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.quantize import roles
from tfport.quantize.calibration import Sample
from tfport.quantize.editing import Edits, New, is_plain_conv, own, relu
from tfport.quantize.expense import LANES
from tfport.quantize.features import Choice, Features
from tfport.quantize.selection import last_tensors, users_of
from tfport.quantize.sensitivity import Prober

_MOST_CHANNELS = 128
_ROWS = 32768
_WORTH = 0.7  # of the squared error of a tensor as it is
_LEAST_GAIN, _MOST_TRADES = 0.005, 256

Fits = Callable[[Mapping[Value, int]], bool]
"""Whether the file can afford these numbers of channels for some tensors."""


def edits(graph: Graph, integer: Collection[Node], samples: Sequence[Sample], fits: Fits) -> Edits:
    known = _measured(graph, integer, samples)
    allotments: dict[Node, dict[int, np.ndarray]] = {}
    costs: dict[Node, dict[int, float]] = {}
    for node, features in known.items():
        count, to_beat = features.count, _WORTH * features.cost_as_it_is
        others = range(LANES * -(-count // (2 * LANES)), 2 * count + 1, LANES)
        allotments[node] = {int(a.sum()): a for a in features.allotments({count, *others})}
        costs[node] = {size: features.cost(a) for size, a in allotments[node].items()}
        if not costs[node][count] < to_beat:
            costs[node][count] = to_beat
            del allotments[node][count]
    sizes = _traded({node: features.count for node, features in known.items()}, costs, fits)
    chosen = {
        node: known[node].choice(allotments[node][size])
        for node, size in sizes.items()
        if size in allotments[node]
    }
    return _edits(graph, chosen)


def _measured(
    graph: Graph, integer: Collection[Node], samples: Sequence[Sample]
) -> dict[Node, Features]:
    """Of the activations that lie between plain layers."""
    users, cut = users_of(graph), Graph(graph.inputs, graph.nodes, last_tensors(graph, integer))
    axes = {
        node: roles.channel_axis(layer)
        for node in cut.nodes
        if node in integer and (roles.is_relu(node) or node.op is ops.leaky_relu)
        if (layer := node.inputs[0].node) and is_plain_conv(layer, integer)
        if users[layer.output] == [node] and layer.inputs[2].static_shape[0] <= _MOST_CHANNELS
        if all(is_plain_conv(reader, integer) for reader in users[node.output])
    }
    owners = {x: node for node in axes for x in (node.inputs[0], node.output)}
    seen: dict[Value, list[np.ndarray]] = {x: [] for x in owners}
    random = np.random.default_rng(0)

    def see(x: Value, array: np.ndarray, gradient: np.ndarray) -> None:
        node, is_result = owners[x], x is owners[x].output
        rows = np.moveaxis(gradient if is_result else array, axes[node], -1)
        rows = rows.reshape(-1, rows.shape[-1])
        some = rows[random.permutation(len(rows))[: -(-_ROWS // len(samples))]]
        seen[x].append(some * len(rows) ** 0.5 if is_result else some)

    prober = Prober(cut, owners)
    for sample in samples if axes else ():
        prober.probe(sample, see)
    known = {}
    for node in axes:
        rows, gradients = seen.pop(node.inputs[0]), seen.pop(node.output)
        if rows:
            parts = map(np.concatenate, (rows[::2], rows[1::2], gradients))
            known[node] = Features(node.attrs.get("alpha", 0.0), *parts)
    return {node: features for node, features in known.items() if features.is_known}


def _traded(
    sizes: dict[Node, int], costs: Mapping[Node, Mapping[int, float]], fits: Fits
) -> dict[Node, int]:
    """Widens a tensor, at the expense of another if need be, while that clearly pays."""

    def change(trade: Mapping[Node, int]) -> float:
        return sum(costs[node][size] - costs[node][sizes[node]] for node, size in trade.items())

    def is_affordable(trade: dict[Node, int]) -> bool:
        after = sizes | trade
        return fits({x: after[node] for node in after for x in (node.inputs[0], node.output)})

    while True:
        wider = [{n: size} for n in sizes for size in costs[n] if 0 < size - sizes[n] <= LANES]
        narrower = [{n: size} for n in sizes for size in costs[n] if size < sizes[n]]
        enough = -_LEAST_GAIN * sum(costs[node][size] for node, size in sizes.items())
        trades = [less | more for more in wider for less in ({}, *narrower)]
        best = sorted((trade for trade in trades if change(trade) < enough), key=change)
        if not (trade := next(filter(is_affordable, best[:_MOST_TRADES]), None)):
            return sizes
        sizes = sizes | trade


def _edits(graph: Graph, chosen: Mapping[Node, Choice]) -> Edits:
    made = {node.inputs[0]: choice for node, choice in chosen.items()}
    read = {node.output: choice for node, choice in chosen.items()}

    def anew(node: Node, new: New) -> Value:
        x = node.inputs[0]
        if node in chosen:
            return relu(new(x))
        w, bias = node.inputs[1].array, node.inputs[2].array
        if x in read:
            w = read[x].mix @ w
        if choice := made.get(node.output):
            w, bias = (array[..., choice.channels] * choice.signs for array in (w, bias))
        return node.again(new(x), own(w), own(bias))

    return {
        node: functools.partial(anew, node)
        for node in graph.nodes
        if node in chosen or node.output in made or not read.keys().isdisjoint(node.inputs)
    }

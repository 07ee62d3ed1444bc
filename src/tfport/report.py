"""One self-contained HTML page about a conversion."""

import html
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from tfport.ir import Graph, Value
from tfport.receipt import Receipt
from tfport.text import printable

_MOST_ROWS = 300
_STYLE = """
:root { color-scheme: light dark; --bar: #3f7fc4; --line: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; }
h1, pre, td { overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; margin: 2rem 0 .3rem; }
p { margin: 0 0 .6rem; opacity: .75; }
pre { white-space: pre-wrap; background: #8881; padding: 1rem; font-size: 13px; }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-size: 13px; }
td { border-bottom: 1px solid var(--line); padding: .15rem .5rem .15rem 0; }
td:nth-child(2) { width: 5.5rem; text-align: right; font-variant-numeric: tabular-nums; }
td:nth-child(3) { width: 35%; }
td div { background: var(--bar); height: .75rem; min-width: 1px; }
.marked { --bar: #d9642b; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)); gap: 0 3rem; }
"""


def _text(text: str) -> str:
    return html.escape(printable(text))


def weight_bytes(graph: Graph) -> Counter[str]:
    """By layer, with a shared constant counted at its first use."""
    sizes: Counter[str] = Counter()
    seen: set[Value] = set()
    for node in graph.walk():
        for x in node.inputs:
            if x.is_constant and x not in seen:
                seen.add(x)
                sizes[node.origin] += math.prod(x.static_shape) * x.stored_dtype.itemsize
    return sizes


def _chart(
    title: str,
    about: str,
    numbers: Mapping[str, float],
    show: Callable[[float], str],
    marked: Iterable[str] = (),
) -> str:
    """Bars in the order given. Of very many, only the longest."""
    longest = set(sorted(numbers, key=numbers.__getitem__, reverse=True)[:_MOST_ROWS])
    if len(longest) < len(numbers):
        about += f" These are the greatest {len(longest)} of {len(numbers):,}."
    full = max(filter(math.isfinite, numbers.values()), default=0) or 1
    classes = dict.fromkeys(marked, ' class="marked"')
    rows = "\n".join(
        f"<tr{classes.get(name, '')}><td>{_text(name)}<td>{show(number)}"
        f'<td><div style="width:{min(number / full, 1):.1%}"></div>'
        for name, number in numbers.items()
        if name in longest
    )
    return f"<section><h2>{title}</h2><p>{about}</p>\n<table>{rows}</table></section>\n"


def page(receipt: Receipt, source_operators: Counter[str], lowered: Graph) -> str:
    count = "{:,}".format
    before, after = dict(source_operators.most_common()), receipt.operators
    parts = ["<pre>", "\n".join(map(html.escape, str(receipt).split("\n"))), "</pre>\n"]
    if receipt.accuracy and receipt.accuracy.layers:
        about = (
            "What each layer loses by itself, given exact inputs: the RMS of its error over the "
            "RMS of its result. The three worst are marked; "
            "<code>--keep-float</code> takes these names."
        )
        layers, worst = receipt.accuracy.layers, receipt.accuracy.worst_layers()
        parts.append(_chart("Error by layer", about, layers, "{:.2%}".format, worst))
    parts += [
        '<div class="pair">',
        _chart("Operators before", f"{sum(before.values()):,} in the model.", before, count),
        _chart("Operators after", f"{sum(after.values()):,} in the file.", after, count),
        "</div>",
    ]
    if sizes := weight_bytes(lowered):
        parts.append(_chart("Size by layer", "Bytes of weights and other constants.", sizes, count))
    title = _text(receipt.path)
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title><style>{_STYLE}</style>\n<h1>{title}</h1>\n{''.join(parts)}</html>\n"
    )

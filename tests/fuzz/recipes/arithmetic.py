"""Elementwise ops, casts, reductions and products."""

from fuzz.draft import ANY, FLOAT, INTEGER, NUMBER, SIGNED, recipe, require


@recipe(FLOAT, weight=3)
def smooth(draft, x):
    name = draft.one_of(
        "Tanh Sigmoid Exp Sin Cos Erf Elu Selu Softplus Softsign LeakyRelu Atan Expm1 Asinh"
    )
    return draft.rounded(
        f"tf.raw_ops.{name}({'features' if name.endswith(('lu', 'plus', 'sign')) else 'x'}={x})"
    )


@recipe(FLOAT)
def of_positives(draft, x):
    positive = draft.rounded(f"tf.abs({x}) + 0.5")
    if draft.chance(0.3):
        return draft.rounded(f"tf.pow({positive}, {draft.choice([0.5, 2.0, -1.0, 1.0, 1.7])})")
    return draft.rounded(f"tf.math.{draft.one_of('sqrt rsqrt log log1p reciprocal')}({positive})")


@recipe(SIGNED, weight=2)
def piecewise(draft, x):
    if draft.chance(0.25):
        return draft.exact(
            f"tf.clip_by_value({x}, {draft.randint(-2, 0)}, {draft.choice([0, 1, 6])})"
        )
    return draft.exact(f"tf.{draft.one_of('abs negative nn.relu nn.relu6 identity')}({x})")


@recipe(FLOAT, jumps=True)
def rounding(draft, x):
    return draft.exact(f"tf.math.{draft.one_of('floor ceil round sign')}({x})")


@recipe(NUMBER, weight=7)
def binary(draft, x):
    name = draft.one_of(
        "Add AddV2 Sub Mul Mul Maximum Minimum" + " SquaredDifference" * (x.dtype != "uint8")
    )
    other = (
        draft.partner(x)
        if draft.chance(0.85)
        else f"tf.constant({draft.randint(0, 2)}, {x.dtype!r})"
    )
    left, right = draft.sample([x, other], 2)
    emit = draft.exact if name.endswith("imum") else draft.rounded
    return emit(f"tf.raw_ops.{name}(x={left}, y={right})")


@recipe(SIGNED, jumps=True, weight=2)
def divide(draft, x):
    divisor = draft.rounded(f"(tf.abs({draft.partner(x)}) + 1) * {draft.choice([1, -1])}")
    name = draft.one_of("Div Div FloorDiv FloorMod TruncateMod")
    return draft.rounded(f"tf.raw_ops.{name}(x={x}, y={divisor})")


@recipe(SIGNED)
def add_n(draft, x):
    return draft.rounded(f"tf.add_n([{x}, {draft.like(x)}, {x}])")


@recipe(NUMBER, jumps=True, weight=2)
def compare(draft, x):
    name = draft.one_of("equal not_equal less less_equal greater greater_equal")
    return draft.exact(f"tf.{name}({x}, {draft.partner(x)})")


@recipe(("bool",), weight=5)
def logical(draft, x):
    if draft.chance(0.3):
        return draft.exact(f"tf.logical_not({x})")
    name = draft.one_of("logical_and logical_or logical_xor equal")
    return draft.exact(f"tf.math.{name}({x}, {draft.partner(x)})")


@recipe(INTEGER, weight=0.3)
def bitwise(draft, x):
    return draft.exact(f"tf.bitwise.bitwise_{draft.one_of('and or xor')}({x}, {draft.partner(x)})")


@recipe(weight=1.5)
def select(draft, x):
    if x.rank and draft.chance(0.3):
        rows = draft.add_input("bool", [shape[:1] for shape in x.shapes])
        return draft.exact(f"tf.compat.v1.where({rows}, {x}, {draft.like(x)})")
    return draft.exact(f"tf.where({draft.partner(x, 'bool')}, {x}, {draft.partner(x)})")


@recipe(jumps=True, weight=3)
def cast(draft, x):
    dtype = draft.choice([d for d in (*ANY, "float32") if d != x.dtype])
    if (x.dtype, dtype) == ("float32", "uint8"):  # Out of range, the result is undefined.
        x = draft.exact(f"tf.abs({x})")
    return draft.exact(f"tf.cast({x}, {dtype!r})")


@recipe(weight=4)
def reduce(draft, x):
    names = {"bool": "any all", "uint8": "max min"}.get(x.dtype, "sum sum mean mean max min prod")
    name = draft.one_of(names)
    require(name != "mean" or all(x.least))
    axes = draft.axes(x.rank) if draft.chance(0.85) else None
    emit = draft.exact if name in ("max", "min") else draft.rounded
    return emit(f"tf.reduce_{name}({x}, {axes}, keepdims={draft.chance(0.5)})")


@recipe(NUMBER, ranks=(1, 6), jumps=True)
def arg_extreme(draft, x):
    return draft.exact(
        f"tf.{draft.one_of('argmax argmin')}({x}, {draft.axis(x.rank)}, {draft.choice(INTEGER)!r})"
    )


@recipe(SIGNED, ranks=(1, 6))
def cumulate(draft, x):
    flags = f"exclusive={draft.chance(0.4)}, reverse={draft.chance(0.4)}"
    return draft.rounded(
        f"tf.math.{draft.one_of('cumsum cumsum cumprod')}({x}, {draft.axis(x.rank)}, {flags})"
    )


@recipe(FLOAT, ranks=(1, 6), weight=2)
def normalise(draft, x):
    name = draft.one_of("nn.softmax nn.softmax nn.log_softmax math.l2_normalize reduce_logsumexp")
    return draft.rounded(f"tf.{name}({x}, {draft.choice([-1, draft.axis(x.rank)])})")


@recipe(FLOAT, ranks=(1, 6))
def standardise(draft, x):
    require(all(x.least))
    axes = draft.choice([[-1], draft.axes(x.rank)])
    mean = draft.rounded(f"tf.reduce_mean({x}, {axes}, keepdims=True)")
    variance = draft.rounded(
        f"tf.reduce_mean(tf.math.squared_difference({x}, {mean}), {axes}, keepdims=True)"
    )
    return draft.rounded(f"({x} - {mean}) * tf.math.rsqrt({variance} + 0.01)")


@recipe(("float32", "int32"), ranks=(2, 6), weight=3)
def matmul(draft, x):
    left, right = draft.chance(0.25), draft.chance(0.35)
    inner = x.shape[-2 if left else -1]
    if inner is None or draft.chance(0.3):
        return draft.rounded(f"tf.matmul({x}, {draft.like(x)}, {left}, {not left})")
    batch = [
        n if n and draft.chance(0.7) else 1 for n in x.shape[draft.randint(0, x.rank - 2) : -2]
    ]
    shape = batch + [inner, draft.randint(1, 5)][:: -1 if right else 1]
    return draft.rounded(f"tf.matmul({x}, {draft.constant(shape, x.dtype)}, {left}, {right})")


@recipe(FLOAT, ranks=(1, 4))
def einsum(draft, x):
    letters = "abcd"[: x.rank]
    shared = draft.sample(range(x.rank), draft.randint(1, x.rank))
    size = draft.randint(1, 3)
    other = draft.add_input(
        "float32", [[*(shape[axis] for axis in shared), size] for shape in x.shapes]
    )
    result = "".join(draft.sample(letters + "z", draft.randint(1, x.rank)))
    equation = f"{letters},{''.join(letters[axis] for axis in shared)}z->{result}"
    return draft.rounded(f"tf.einsum({equation!r}, {x}, {other})")

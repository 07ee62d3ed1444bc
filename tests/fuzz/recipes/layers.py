"""Layers of neural nets, with the neighbours that optimisers fuse into them."""

from fuzz.draft import FLOAT, NUMBER, recipe, require

IMAGE = (4, 4)


def channels(x):
    require(x.shape[-1] and all(x.least[1:]))
    return x.shape[-1]


def padding(draft, x, extent):
    """VALID only where the window fits, since TensorFlow's results are erratic otherwise."""
    return draft.one_of("SAME VALID") if min(x.least[1:-1]) >= extent else "SAME"


def kernel(draft, shape):
    return draft.constant(shape, low=-0.5, high=0.5)


def affine(draft, x):
    depth = channels(x)
    vector = draft.constant([depth])
    if x.rank == 4 and draft.chance(0.3):
        statistics = ", ".join(draft.constant([depth], low=low) for low in (None, None, 0.3))
        return draft.rounded(
            f"tf.compat.v1.nn.fused_batch_norm({x}, {vector}, {statistics}, is_training=False)[0]"
        )
    if draft.chance(0.4):
        return draft.rounded(f"tf.nn.bias_add({x}, {vector})")
    left, right = draft.sample([x, draft.choice([vector, vector, "0.5", draft.partner(x)])], 2)
    return draft.rounded(f"tf.{draft.one_of('add subtract multiply multiply')}({left}, {right})")


def with_tail(draft, x):
    """Shifts, scales and activations, mostly in the order that can be fused."""
    for _ in range(draft.randint(0, 2)):
        x = affine(draft, x)
    if draft.chance(0.6):
        x = draft.rounded(f"tf.nn.{draft.one_of('relu relu relu6 tanh leaky_relu sigmoid')}({x})")
    return affine(draft, x) if draft.chance(0.15) else x


def with_head(draft, x):
    if draft.chance(0.15):
        x = affine(draft, x)
    if draft.chance(0.3):
        borders = [draft.choice([[1, 1], [0, 1], [2, 1]]) for _ in range(2)]
        filling = draft.choice([0, 0, 0, 1])
        x = draft.exact(f"tf.pad({x}, {[[0, 0], *borders, [0, 0]]}, constant_values={filling})")
    return x


@recipe(FLOAT, IMAGE, weight=16)
def convolution(draft, x):
    x = with_head(draft, x)
    window, depth = draft.choices([1, 2, 3, 3], k=2), channels(x)
    stride, rate = draft.choice([(1, 1), (1, 1), (2, 1), (3, 1), (1, 2)])
    mode = padding(draft, x, (max(window) - 1) * rate + 1)
    if draft.chance(0.3):
        filters = kernel(draft, [*window, depth, draft.randint(1, 2)])
        geometry = f"{[1, stride, stride, 1]}, {mode!r}, dilations={[rate, rate]}"
        source = f"tf.nn.depthwise_conv2d({x}, {filters}, {geometry})"
    else:
        filters = kernel(draft, [*window, depth, draft.randint(1, 5)])
        strides = [stride, draft.choice([stride, 1])]
        source = f"tf.nn.conv2d({x}, {filters}, {strides}, {mode!r}, dilations={rate})"
        if rate > 1 and draft.chance(0.6):
            source = f"tf.nn.atrous_conv2d({x}, {filters}, {rate}, {mode!r})"
    return with_tail(draft, draft.rounded(source))


@recipe(FLOAT, IMAGE, weight=3)
def transposed_convolution(draft, x):
    window, stride, depth = draft.randint(1, 4), draft.randint(1, 2), draft.randint(1, 3)
    mode = draft.one_of("SAME VALID")
    slack = draft.randrange(stride) + 1 - stride + (window - 1) * (mode == "VALID")
    batch, height, width = (n or f"tf.shape({x})[{axis}]" for axis, n in enumerate(x.shape[:3]))
    size = f"[{batch}, {height} * {stride} + {slack}, {width} * {stride} + {slack}, {depth}]"
    filters = kernel(draft, [window, window, depth, channels(x)])
    return with_tail(
        draft, draft.rounded(f"tf.nn.conv2d_transpose({x}, {filters}, {size}, {stride}, {mode!r})")
    )


@recipe(FLOAT, (3, 5), weight=2)
def convolution_of_any_rank(draft, x):
    window = draft.choices([1, 2, 3], k=x.rank - 2)
    filters = kernel(draft, [*window, channels(x), draft.randint(1, 4)])
    strides, mode = [1, *draft.choices([1, 2], k=x.rank - 2), 1], padding(draft, x, max(window))
    source = f"tf.nn.conv{x.rank - 2}d({x}, {filters}, {strides}, {mode!r})"
    return with_tail(draft, draft.rounded(source))


@recipe(FLOAT, (3, 5), weight=4)
def pool(draft, x):
    require(all(x.least))
    x = with_head(draft, x) if x.rank == 4 else x
    window, strides = (draft.choices([1, 2, 2, 3], k=x.rank - 2) for _ in range(2))
    name = f"{draft.one_of('max avg')}_pool{x.rank - 2}d"
    return draft.rounded(
        f"tf.nn.{name}({x}, {window}, {strides}, {padding(draft, x, max(window))!r})"
    )


@recipe(FLOAT, IMAGE, weight=4)
def channels_first(draft, x):
    """A layer of a net from another framework, which sits between two transposes."""
    x = draft.exact(f"tf.transpose({x}, [0, 2, 3, 1])")
    x = draft.choice([convolution, convolution, pool, resize]).extend(draft, x)
    require(x.rank == 4)
    return draft.exact(f"tf.transpose({x}, [0, 3, 1, 2])")


@recipe(FLOAT, IMAGE, weight=3)
def residual(draft, x):
    filters = kernel(draft, [3, 3, channels(x), channels(x)])
    branch = with_tail(draft, draft.rounded(f"tf.nn.conv2d({x}, {filters}, 1, 'SAME')"))
    if draft.chance(0.4):
        branch = draft.rounded(f"tf.reduce_mean({branch}, [1, 2], keepdims=True)")
    return draft.rounded(f"tf.nn.relu({x} {draft.one_of('+ + *')} {branch})")


@recipe(FLOAT, (2, 4), weight=3)
def dense(draft, x):
    if x.rank > 2 and all(x.shape[1:]) and draft.chance(0.6):
        x = draft.exact(f"tf.reshape({x}, [-1, {' * '.join(map(str, x.shape[1:]))}])")
    return with_tail(
        draft, draft.rounded(f"tf.matmul({x}, {kernel(draft, [channels(x), draft.randint(1, 5)])})")
    )


@recipe(FLOAT, IMAGE, weight=3)
def resize(draft, x):
    require(all(x.least))
    size = draft.choice([f"tf.shape({x})[1:3] * 2", *[draft.choices(range(1, 10), k=2)] * 2])
    sampling = draft.choice(["", ", align_corners=True", ", half_pixel_centers=True"])
    name = draft.one_of("ResizeBilinear ResizeNearestNeighbor")
    return draft.rounded(f"tf.raw_ops.{name}(images={x}, size={size}{sampling})")


@recipe(NUMBER, IMAGE, weight=2)
def rearrange_blocks(draft, x):
    require(all(x.least))
    sources = [
        f"tf.nn.depth_to_space({x}, 2)",
        f"tf.nn.space_to_depth({x}, 2)",
        f"tf.space_to_batch({x}, [2, 2], [[0, tf.shape({x})[1] % 2], [tf.shape({x})[2] % 2, 0]])",
        f"tf.batch_to_space({x}, [2, 1], [[0, 1], [0, 0]])",
        f"tf.image.extract_patches({x}, [1, 2, 2, 1], [1, 2, 1, 1], [1, 1, 1, 1], 'SAME')",
    ]
    return draft.exact(draft.choice(sources))


@recipe(FLOAT, IMAGE, weight=0.5)
def local_response(draft, x):
    require(all(x.least))
    return draft.rounded(f"tf.nn.lrn({x}, {draft.randint(1, 3)}, 1.5, 0.2, 0.75)")

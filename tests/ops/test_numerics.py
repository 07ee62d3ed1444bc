"""Linear algebra, special functions, long transforms and complex arithmetic."""

import numpy as np
import tensorflow as tf
from table import each_case, floats, given, op, positive, row, weights

SQUARES = given(weights(2, 4, 4) + np.eye(4)[::-1] * 2)
DEFINITE = given(weights(2, 4, 4) @ weights(2, 4, 4).transpose(0, 2, 1) + np.eye(4))
TRIANGLES = given(weights(2, 4, 4) + np.eye(4) * 2)
WIDE = floats(40, low=-9, high=30)
BROAD = floats(40, low=0.05, high=25)


def parts(z):
    return tf.math.real(z), tf.math.imag(z)


def complex_arithmetic(x, y):
    a, b = tf.complex(x, y), tf.complex(y + 3, x)
    results = [a / b, tf.exp(a), tf.sqrt(a), tf.math.log(b), tf.matmul(a, b, adjoint_b=True)]
    return [parts(z) for z in [*results, tf.concat([a, -b], 0)[1:], *tf.unstack(a, 2, axis=1)]]


ROWS = [
    *(op("MatrixInverse", SQUARES, adjoint=adjoint) for adjoint in (False, True)),
    op("MatrixSolve", SQUARES, floats(2, 4, 3)),
    op("MatrixDeterminant", SQUARES),
    op("MatrixDeterminant", given([[1.0, 2.0], [2.0, 4.0]])),
    op("LogMatrixDeterminant", SQUARES),
    op("Lu", SQUARES),
    *(
        op("Qr", floats(*shape), full_matrices=full)
        for shape in [(2, 4, 3), (3, 5), (3, 3)]
        for full in (False, True)
    ),
    op("Cholesky", DEFINITE),
    op("MatrixTriangularSolve", TRIANGLES, floats(4, 2)),
    op("MatrixTriangularSolve", TRIANGLES, floats(2, 4, 2), lower=False, adjoint=True),
    *(
        op("MatrixSolveLs", floats(*shape), floats(shape[0], 2), np.float64(0.1), dynamic=False)
        for shape in [(5, 3), (3, 5)]
    ),
    op("Einsum", [floats(2, 3)], "ij->iji"),
    op("Einsum", [floats(3, 2, 3), floats(4, 2, 5)], "iji,...jk->k...i"),
    *(op(name, WIDE) for name in ("Lgamma", "Digamma")),
    *(op(name, given([0.0, -1.0, 1.0, 1e6])) for name in ("Lgamma", "Digamma")),
    *(op(f"BesselI{kind}", WIDE) for kind in ("0", "0e", "1", "1e")),
    op("Ndtri", given([0.0, 1e-20, 0.01, 0.5, 0.7, 0.9999, 1.0, 1.5])),
    op("Erfinv", given([-1.0, -0.99999, 0.0, 1e-5, 1.0, 2.0])),
    *(op(name, BROAD, BROAD) for name in ("Igamma", "Igammac")),
    op("Igamma", given([1.0, 0.0, 2.0]), given([0.0, 1.0, -1.0])),
    op("Betainc", BROAD, BROAD, floats(40, low=0, high=1)),
    op("Zeta", floats(9, low=1.1, high=9), positive(9)),
    op("Polygamma", given([[0.0], [1.0], [2.0], [3.0]]), given([0.3, 2.0, 15.0, -1.3])),
    row("complex_arithmetic", complex_arithmetic, floats(3, 2), floats(3, 2)),
    *(
        row(f"long_rfft_{n}", lambda x, n=n: parts(tf.signal.rfft(x, [n])), floats(2, 900))
        for n in (521, 1000, 2048)
    ),
    row("long_irfft", lambda x: tf.signal.irfft(tf.signal.rfft(x, [1024]), [1024]), floats(900)),
    row("fft_of_any_length", lambda x: parts(tf.signal.fft(tf.complex(x, -x))), floats(2, 9)),
    row("rfft3d", lambda x: parts(tf.signal.rfft3d(x, [2, 3, 4])), floats(2, 4, 5)),
    row(
        "irfft2d_crops",
        lambda x, y: tf.signal.irfft2d(tf.complex(x, y), [3, 4]),
        floats(5, 4),
        floats(5, 4),
    ),
    row("idct", tf.signal.idct, floats(2, 8), dynamic=False),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)

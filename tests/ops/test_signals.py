"""Fourier transforms and audio features."""

import tensorflow as tf
from table import each_case, floats, op, positive, row, weights


def parts(z):
    return tf.math.real(z), tf.math.imag(z)


def of_complex(transform):
    return lambda real, imaginary: parts(transform(tf.complex(real, imaginary)))


def filtered(x):
    return tf.signal.irfft(tf.signal.rfft(x, [8]) * tf.complex(weights(5), weights(5, seed=1)), [8])


def log_mel(x):
    bands = tf.signal.linear_to_mel_weight_matrix(4, 17, 8000, 100.0, 3800.0)
    return tf.math.log(tf.abs(tf.signal.stft(x, 32, 16)) @ bands + 1e-3)


ROWS = [
    *(
        row(f"rfft_of_length_{n}", lambda x, n=n: parts(tf.signal.rfft(x, [n])), floats(2, 10))
        for n in (8, 16, 10, 7)
    ),
    row("rfft2d", lambda x: parts(tf.signal.rfft2d(x, [4, 8])), floats(2, 4, 6)),
    row("irfft_of_a_filtered_spectrum", filtered, floats(2, 8)),
    row(
        "irfft_of_odd_length",
        lambda x, y: tf.signal.irfft(tf.complex(x, y), [7]),
        floats(2, 4),
        floats(2, 4),
        dynamic=False,
    ),
    row(
        "irfft2d", lambda x: tf.signal.irfft2d(tf.signal.rfft2d(x, [4, 4]), [4, 4]), floats(2, 4, 4)
    ),
    *(
        row(
            name,
            of_complex(getattr(tf.signal, name)),
            floats(2, 4, 6),
            floats(2, 4, 6),
            dynamic=False,
        )
        for name in ("fft", "ifft", "fft2d", "ifft2d")
    ),
    row("frame", lambda x: tf.signal.frame(x, 6, 4, pad_end=True), floats(2, 17)),
    row(
        "overlap_and_add", lambda x: tf.signal.overlap_and_add(x, 2), floats(2, 3, 4), dynamic=False
    ),
    row("stft_magnitude", lambda x: tf.abs(tf.signal.stft(x, 12, 5)), floats(2, 42)),
    row("log_mel", log_mel, floats(2, 80)),
    row("dct", tf.signal.dct, floats(2, 8), dynamic=False),
    *(
        op(
            "AudioSpectrogram",
            floats(60, 2),
            window_size=window,
            stride=7,
            magnitude_squared=squared,
        )
        for window, squared in [(16, False), (20, True)]
    ),
    op("Mfcc", positive(1, 3, 257), 16000, dynamic=False),
    op(
        "Mfcc",
        positive(2, 3, 65),
        8000,
        upper_frequency_limit=3500.0,
        lower_frequency_limit=100.0,
        filterbank_channel_count=10,
        dct_coefficient_count=5,
        dynamic=False,
    ),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)

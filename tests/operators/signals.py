"""Fourier transforms, their windows, and the mel filter bank."""

import numpy as np

from .cases import Fixed
from .elements import CODES, TYPES, typed


def as_complex(x):
    return x[..., 0] + (1j * x[..., 1] if x.shape[-1] == 2 else 0)


def dft(x, length=None, axis=None, inverse=0, onesided=0, *, opset):
    axis = int((1 if opset < 20 else -2) if axis is None else axis) % x.ndim
    length = None if length is None else int(length)
    if inverse and onesided:
        return np.fft.irfft(as_complex(x), length, axis)[..., np.newaxis]
    y = (np.fft.ifft if inverse else np.fft.rfft if onesided else np.fft.fft)(as_complex(x), length, axis)
    return np.stack([y.real, y.imag], -1)


def stft(x, step, window=None, length=None, onesided=1):
    window = np.ones(length) if window is None else window
    frames = [x[:, start : start + len(window)] for start in range(0, x.shape[1] - len(window) + 1, step)]
    return dft(np.stack(frames, 1) * window[:, np.newaxis], onesided=onesided, opset=20)


def cosine_window(*coefficients):
    def reference(size, periodic=1, output_datatype=CODES["float32"]):
        angles = 2 * np.pi * np.arange(size) / (size if periodic else size - 1)
        terms = [coefficient * np.cos(order * angles) for order, coefficient in enumerate(coefficients)]
        return typed(sum(terms), TYPES[output_datatype])

    return reference


def mel_weights(bands, length, rate, low, high):
    """Triangles whose corners are whole bins. As in ONNX's own case, the last corner is a step short of `high`."""
    mels = np.linspace(*(2595 * np.log10(1 + hertz / 700) for hertz in (low, high)), bands + 2, endpoint=False)
    corners = (700 * (10 ** (mels / 2595) - 1) * (length + 1) // rate).astype(int)
    y = np.zeros((length // 2 + 1, bands))
    for band in range(bands):
        left, peak, right = corners[band : band + 3]
        y[left:peak, band] = np.linspace(0, 1, peak - left, endpoint=False)
        y[peak:right, band] = np.linspace(1, 0, right - peak, endpoint=False)
        y[peak, band] = 1
    return y


REFERENCES = {
    "DFT": dft,
    "STFT": stft,
    "HannWindow": cosine_window(0.5, -0.5),
    "HammingWindow": cosine_window(25 / 46, -21 / 46),
    "BlackmanWindow": cosine_window(0.42, -0.5, 0.08),
    "MelWeightMatrix": mel_weights,
}


def signal(cases, *shape):
    """Small enough for the transform to be near 1 in size."""
    return cases.normal(*shape, deviation=0.25)


def attribute_cases(cases):
    cases.check("DFT", signal(cases, 2, 7, 3, 1))


def current_cases(cases):
    cases.check("DFT", signal(cases, 2, 3, 37, 1), onesided=1)
    cases.check("DFT", signal(cases, 2, 5, 3, 2), 8, -3)
    cases.check("DFT", signal(cases, 2, 9, 2), 6, 1, inverse=1)
    cases.check("DFT", signal(cases, 2, 5, 2), inverse=1, onesided=1)
    cases.check("STFT", signal(cases, 2, 37, 1), 5, Fixed(cases.uniform(12)))
    cases.check("STFT", signal(cases, 1, 20, 2), 3, None, 7, onesided=0)
    cases.check("HannWindow", 9)
    cases.check("HammingWindow", typed(10, "int32"), periodic=0)
    cases.check("BlackmanWindow", 11, periodic=cases.pick(0, 1))
    cases.check("MelWeightMatrix", 8, 32, 8000, 20.0, 3800.0)


CASES = {17: attribute_cases, 20: current_cases}

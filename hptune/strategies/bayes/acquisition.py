"""How much a candidate promises, in the logarithm."""

import math

import numpy as np

from hptune.space.dimensions import Array

# numpy has no error function, and SciPy's takes longer to import than a short search takes to run.
_LOW, _HIGH, _KNOTS = -30.0, 10.0, 2001
_Z = np.linspace(_LOW, _HIGH, _KNOTS)
_CDF = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _Z.tolist()])
_LOG_CDF = np.log(_CDF)
_LOG_GAIN = np.log(_Z * _CDF + np.exp(-(_Z**2) / 2) / math.sqrt(2 * math.pi))


def log_cdf(z: Array) -> Array:
    return np.interp(z, _Z, _LOG_CDF) + np.minimum(z - _LOW, 0)


def log_improvement(mean: Array, sd: Array, best: float) -> Array:
    z = (best - mean) / sd
    return np.log(sd * np.maximum(z / _HIGH, 1)) + np.interp(z, _Z, _LOG_GAIN) + np.minimum(z - _LOW, 0)

"""Kernels that take and undo the logarithms of columns. NumPy's are scalar on processors without AVX-512."""

import math

import numpy as np

from sargent.arrays import Floats
from sargent.compute.jit import jit_inline_kernel, jit_kernel

_LOG_2, _MAX_EXPONENT = math.log(2), 700.0
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_LOG_SERIES = tuple(2 / power for power in range(17, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, 0, -1))


@jit_inline_kernel
def _compute_log(value: float) -> float:
    """Return ln(`value`) to 15 digits, for a finite `value` >= 1."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return ratio * series + np.int32(exponent) * _LOG_2


@jit_kernel
def apply_shifted_log(values: Floats, origin: float, tail: float, strength: float, limit: float, slope: float) -> None:
    """Transform one column in place, as described in `ColumnTransform`."""
    tail_factor, log_factor, excess_factor = 1 / tail, 1 / math.log1p(strength), slope / limit
    for row in range(len(values)):
        value = (values[row] - origin) * tail_factor
        excess = max(abs(value) * excess_factor - slope, 0.0)
        values[row] = math.copysign(_compute_log(1 + abs(value) * strength) * log_factor + excess, value) * tail


@jit_kernel
def undo_signed_log(values: Floats, scale: float, offset: float) -> None:
    """Replace each value in place by the x whose signed ln(1 + |x|) is ``value * scale + offset``."""
    for row in range(len(values)):
        logarithm = values[row] * scale + offset
        magnitude = min(abs(logarithm), _MAX_EXPONENT)
        exponent = np.int32(magnitude * (1 / _LOG_2) + 0.5)
        remainder, series = magnitude - exponent * _LOG_2, 0.0
        for coefficient in _EXP_SERIES:
            series = (series + coefficient) * remainder
        power = np.int64((exponent + 1023) << 52).view(np.float64)
        values[row] = math.copysign(series * power + (power - 1), logarithm)

"""Quantiles for inner loops."""

import numpy as np


def quantile(values: np.ndarray, level: float, axis: int = 0) -> np.ndarray:
    """As np.quantile with keepdims, but several times quicker: a sort beats its partition and its checks."""
    ordered, place = np.sort(values, axis), level * (values.shape[axis] - 1)
    below, above = ordered.take([int(place)], axis), ordered.take([int(np.ceil(place))], axis)
    return below + (above - below) * (place % 1)

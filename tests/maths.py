"""What the tests of the methods' mathematics share."""

import numpy as np

from fdd_core.methods.base import Rows, Training
from fdd_core.methods.options import resolve
from fdd_core.model.settings import options_of


def rows_of(z, **labels):
    return Rows(z, np.zeros(z.shape, bool), np.zeros(len(z), int), **labels)


def training_of(z, quality=None, mode=None):
    qualities = [] if quality is None else [f"y{number}" for number in range(quality.shape[1])]
    modes = [] if mode is None else [str(number) for number in np.unique(mode)]
    tags = [f"x{number}" for number in range(z.shape[1])]
    return Training([rows_of(z, quality=quality, mode=mode)], tags, modes=modes, qualities=qualities)


def fitted(method, training, **options):
    return method.fit(training, method.settle(training, resolve(options_of(method), options)))


def standardised(x):
    return (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)


def correlated(rows=300, tags=6, seed=0):
    random = np.random.default_rng(seed)
    return standardised(
        random.normal(size=(rows, 3)) @ random.normal(size=(3, tags)) + random.normal(0, 0.4, (rows, tags))
    )


def central_differences(function, array, step=1e-6):
    """The gradient of `function()` by an array that it reads."""
    gradient = np.empty(array.shape)
    for index in np.ndindex(array.shape):
        kept, sides = array[index], []
        for shift in (step, -step):
            array[index] = kept + shift
            sides.append(function())
        array[index], gradient[index] = kept, (sides[0] - sides[1]) / (2 * step)
    return gradient

"""The likelihood-ratio test of whether some rows have another rate of cases than the rest."""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# A rule beats chance if its gain, in nats, exceeds the logarithm of the number of rules like it (Bonferroni's
# correction) by this much. On tables of noise, a search then finds something about once in a hundred.
CHANCE_MARGIN = 4.0


def binomial_gain(cases: Array, rows: Array, all_cases: Array | float, all_rows: Array | float) -> Array:
    """The rise in log-likelihood from giving some `rows` a rate of their own: half the G statistic."""

    def log_likelihood(part: Array | float, whole: Array | float) -> Array:
        x_ln_x = [count * np.log(np.maximum(count, math.ulp(0))) for count in (part, whole - part, whole)]
        return np.asarray(x_ln_x[0] + x_ln_x[1] - x_ln_x[2])

    split = log_likelihood(cases, rows) + log_likelihood(all_cases - cases, all_rows - rows)
    return np.asarray(split - log_likelihood(all_cases, all_rows))

"""How well a scorecard's sums fit the outcome: as SQL over rows, and in NumPy over groups of rows.

A scorecard has one sum for each output. Two classes have one output, the log-odds of the second. Several classes have
one each, and the probabilities are their softmax. A number has one, its value. Coefficients are called beta, and each
adds to the output in the same place of `outputs`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.queries.dialect import Dialect
from rsql.sampling.likelihood_ratio import binomial_gain

Array = NDArray[np.float64]
Outputs = NDArray[np.intp]

_LARGEST_EXPONENT = 300  # PostgreSQL raises an error when EXP overflows or underflows
_UNIT = 2**-16  # sums of a standardized number are taken in whole multiples of this, so that their order is immaterial
_LEAST_VARIANCE = 1e-6  # of a standardized number; below it, the fit counts as exact


class Derivatives(NamedTuple):
    log_likelihood: float
    gradient: Array
    curvature: Array  # the Hessian, negated


class Likelihood(ABC):
    outputs: int
    price_factor = 1.0
    safe_step: float  # a change of points over which a quadratic is still close to the log-likelihood

    @property
    @abstractmethod
    def sums(self) -> list[str]:
        """What each group must have added up over its coded rows."""

    @abstractmethod
    def start(self, sums: Array) -> Array:
        """The best base for each output, with no rule."""

    @abstractmethod
    def derivatives(self, design: Array, outputs: Outputs, beta: Array, sums: Array) -> Derivatives:
        """`design` is coefficients × groups: 1 where the coefficient's rule matches."""

    @abstractmethod
    def gains_alone(self, design: Array, outputs: Outputs, sums: Array) -> Array:
        """By how much each rule would raise the log-likelihood if it were the only one."""

    @abstractmethod
    def gradients_sql(self, scores: Sequence[str], dialect: Dialect) -> tuple[dict[str, str], dict[str, str]]:
        """Two steps of columns over coded rows with these `scores`. The second has g0, h0, g1…: each row's gradient
        and curvature for each output."""

    def rescale(self, design: Array, beta: Array, sums: Array) -> None:  # noqa: B027
        """Takes note of a fit, before others are compared with it."""


class Logistic(Likelihood):
    safe_step = 1.0  # the curvature changes by a factor of e at most

    def __init__(self, codes: Sequence[int]) -> None:
        """With two classes, the first of the `codes` has the sum 0."""
        self.codes = codes
        self.outputs = 1 if len(codes) == 2 else len(codes)
        self._fixed = len(codes) - self.outputs

    @property
    def sums(self) -> list[str]:
        return [f"CASE WHEN d = {code} THEN w ELSE 0 END" for code in self.codes]

    def start(self, sums: Array) -> Array:
        logs = np.log(sums.sum(axis=0) + 0.5)
        return np.asarray(logs[1:] - logs[0] if self._fixed else logs - logs.mean())

    def derivatives(self, design: Array, outputs: Outputs, beta: Array, sums: Array) -> Derivatives:
        classes, counts = outputs + self._fixed, sums.T
        by_class = np.zeros((len(self.codes), len(beta)))
        by_class[classes, np.arange(len(beta))] = beta
        scores = by_class @ design
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total, sizes = odds.sum(axis=0), counts.sum(axis=0)
        chances = odds / total
        log_likelihood = float(np.vdot(counts, scores) - sizes @ np.log(total))
        gradient = (design @ (counts - sizes * chances).T)[np.arange(len(beta)), classes]
        if self._fixed:
            scaled = design * np.sqrt(sizes * chances[0] * chances[1])
            return Derivatives(log_likelihood, gradient, scaled @ scaled.T)
        expected = design * chances[classes]
        weighted = expected * sizes
        curvature = (weighted @ design.T) * (classes[:, None] == classes) - weighted @ expected.T
        return Derivatives(log_likelihood, gradient, curvature)

    def gains_alone(self, design: Array, outputs: Outputs, sums: Array) -> Array:
        inside, classes = design @ sums, outputs + self._fixed
        cases, rows = inside[np.arange(len(classes)), classes], inside.sum(axis=1)
        return binomial_gain(cases, rows, sums.sum(axis=0)[classes], sums.sum())

    def gradients_sql(self, scores: Sequence[str], dialect: Dialect) -> tuple[dict[str, str], dict[str, str]]:
        odds = {f"odds{at}": bounded_exp(score) for at, score in enumerate(scores)}
        total, columns = " + ".join(["1"] * self._fixed + list(odds)), {}
        for at, name in enumerate(odds):
            chance = f"{name} / ({total})"
            columns[f"g{at}"] = f"w * (CASE WHEN d = {self.codes[at + self._fixed]} THEN 1 ELSE 0 END - {chance})"
            columns[f"h{at}"] = f"w * {chance} * (1 - {chance})"
        return odds, columns


class Gaussian(Likelihood):
    """Its sums are in standard deviations from the mean. The variance is that left by the last fit noted."""

    outputs = 1
    # A number tells far more than a class does. At the classes' price, twice the rules would add only 0.02 to R².
    price_factor = 4.0
    safe_step = math.inf

    def __init__(self, mean: float, deviation: float, dialect: Dialect) -> None:
        self.mean, self.deviation, self.variance = mean, deviation, 1.0
        self._standardized = f"((d - {dialect.literal(mean)}) / {dialect.literal(deviation)})"

    @property
    def sums(self) -> list[str]:
        z = self._standardized
        return ["w", *(f"CAST(FLOOR(w * {term} * {round(1 / _UNIT)} + 0.5) AS BIGINT)" for term in (z, f"{z} * {z}"))]

    def start(self, sums: Array) -> Array:
        return np.array([sums[:, 1].sum() * _UNIT / sums[:, 0].sum()])

    @staticmethod
    def _squared_errors(fitted: Array, sums: Array) -> Array:
        return np.asarray(sums[:, 2] * _UNIT - 2 * fitted * sums[:, 1] * _UNIT + fitted**2 * sums[:, 0])

    def derivatives(self, design: Array, outputs: Outputs, beta: Array, sums: Array) -> Derivatives:
        fitted, scaled = beta @ design, design * np.sqrt(sums[:, 0])
        return Derivatives(
            -float(self._squared_errors(fitted, sums).sum()) / (2 * self.variance),
            design @ (sums[:, 1] * _UNIT - fitted * sums[:, 0]) / self.variance,
            scaled @ scaled.T / self.variance,
        )

    def gains_alone(self, design: Array, outputs: Outputs, sums: Array) -> Array:
        """Each side is judged by its own spread if that is the greater, so that a few outliers are not a finding."""
        whole = sums.sum(axis=0)
        rows, totals, squares = (design @ sums).T
        mean = whole[1] * _UNIT / whole[0]
        excess = totals * _UNIT - rows * mean
        spread = squares * _UNIT - 2 * mean * totals * _UNIT + rows * mean**2
        all_spread, share = whole[2] * _UNIT - whole[0] * mean**2, rows / whole[0]
        own = (1 - share) ** 2 * spread + share**2 * (all_spread - spread)
        return np.asarray(
            excess**2 / (2 * np.maximum(np.maximum(own, share * (1 - share) * all_spread), _LEAST_VARIANCE))
        )

    def gradients_sql(self, scores: Sequence[str], dialect: Dialect) -> tuple[dict[str, str], dict[str, str]]:
        precision = dialect.literal(1 / self.variance)
        return {"error": f"{self._standardized} - ({scores[0]})"}, {
            "g0": f"w * error * {precision}",
            "h0": f"w * {precision}",
        }

    def rescale(self, design: Array, beta: Array, sums: Array) -> None:
        self.variance = max(float(self._squared_errors(beta @ design, sums).sum() / sums[:, 0].sum()), _LEAST_VARIANCE)


def bounded_exp(exponent: str) -> str:
    return f"EXP(LEAST(GREATEST({exponent}, -{_LARGEST_EXPONENT}), {_LARGEST_EXPONENT}))"

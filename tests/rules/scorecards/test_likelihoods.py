"""The closed forms, against differences of the log-likelihood and against trying every move."""

import numpy as np
import pytest

from rsql.engines.registry import DIALECTS
from rsql.rules.scorecards.likelihoods import Gaussian, Logistic
from rsql.rules.scorecards.stepwise import Pool


def case(kind, seed, rules=6, groups=40):
    rng = np.random.default_rng(seed)
    likelihood = Gaussian(0, 1, DIALECTS["duckdb"]) if kind == "number" else Logistic(range(kind))
    bases = likelihood.outputs
    design = np.vstack([np.ones((bases, groups)), rng.random((rules, groups)) < 0.4])
    outputs = np.concatenate([np.arange(bases), rng.integers(0, bases, rules)])
    if kind == "number":
        sizes, means = rng.integers(1, 9, groups), rng.normal(size=groups) + design[1]
        sums = np.stack([sizes, sizes * means * 2**16, sizes * (means**2 + 1) * 2**16], axis=1)
    else:
        sums = rng.integers(0, 9, (groups, kind)).astype(float)
        sums[:, -1] += 6 * design[-1]
    return likelihood, design, outputs, sums


@pytest.mark.parametrize("kind", [2, 3, "number"])
def test_the_gradient_and_curvature_are_those_of_the_log_likelihood(kind):
    likelihood, design, outputs, sums = case(kind, 0)
    beta, step = np.random.default_rng(1).normal(0, 0.5, len(design)), 1e-5
    found = likelihood.derivatives(design, outputs, beta, sums)
    for at, shift in enumerate(step * np.eye(len(beta))):
        up, down = (likelihood.derivatives(design, outputs, beta + sign * shift, sums) for sign in (1, -1))
        assert found.gradient[at] == pytest.approx((up.log_likelihood - down.log_likelihood) / (2 * step), abs=1e-4)
        assert found.curvature[at] == pytest.approx((down.gradient - up.gradient) / (2 * step), abs=1e-4)


@pytest.mark.parametrize("kind", [2, 3, "number"])
@pytest.mark.parametrize("seed", range(4))
def test_no_single_rule_added_or_dropped_would_improve_the_choice(kind, seed):
    likelihood, design, outputs, sums = case(kind, seed)
    pool, bases = Pool(likelihood, design, outputs, np.full(len(design), 1.0), sums), likelihood.outputs
    fit = pool.improved(pool.fit(np.arange(bases), likelihood.start(sums)), most_rules=6)
    for rule in range(bases, len(design)):
        other = np.setxor1d(fit.chosen, [rule])
        assert pool.fit(other, np.zeros(len(other))).aim < fit.aim + 0.3

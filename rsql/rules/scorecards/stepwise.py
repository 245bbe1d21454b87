"""Chooses a scorecard's rules from a pool of candidates, and fits their points.

The aim is the log-likelihood, plus the log of a prior that draws points towards 0, less a price for each rule. Near the
present fit that is close to a quadratic, for which the effect of adding, dropping or swapping any one rule has a closed
form, with all the other points refitted. A few of the best such moves are made, and then checked by a true fit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.rules.scorecards.likelihoods import Array, Likelihood, Outputs

Places = NDArray[np.intp]

# The prior on points is Student's t. Most effects are small, but its heavy tails leave a certain rule its large points.
_PRIOR_SCALE, _PRIOR_FREEDOM = 0.35, 4
_BASE_PRECISION = 1e-6  # next to no prior on a base; just enough to fix those of several classes, which can all shift

_MOVES_PER_FIT = 6  # beyond a few moves, the quadratic is no longer a good guide
_FITS = 4  # for one pool; after them, new candidates help more than further moves
_LEAST_IMPROVEMENT = 0.05  # of the aim, in nats; less is not worth a move or another step of Newton's method
_NEWTON_STEPS, _HALVINGS = 25, 12  # bounds that a fit does not normally reach


class Fit(NamedTuple):
    chosen: Places  # in the pool; the bases first
    beta: Array
    aim: float
    curvature: Array  # of the log-likelihood, among the chosen


def prior_precision(beta: Array | float) -> Array:
    """The ridge that has the same pull as the prior, at these points."""
    return np.asarray((_PRIOR_FREEDOM + 1) / (_PRIOR_FREEDOM * _PRIOR_SCALE**2 + beta**2))


class Pool:
    def __init__(self, likelihood: Likelihood, design: Array, outputs: Outputs, prices: Array, sums: Array) -> None:
        """`design` is candidates × groups. It starts with a row of ones for each output's base."""
        self.likelihood, self.design, self.outputs, self.prices, self.sums = likelihood, design, outputs, prices, sums
        self._bases = likelihood.outputs

    def _ridge(self, beta: Array) -> Array:
        return np.concatenate([np.full(self._bases, _BASE_PRECISION), prior_precision(beta[self._bases :])])

    def fit(self, chosen: Places, beta: Array) -> Fit:
        """Newton's method from `beta`, with each step halved until it helps."""
        design, outputs, price = self.design[chosen], self.outputs[chosen], self.prices[chosen].sum()

        def at(beta: Array) -> tuple[Fit, Array]:
            found = self.likelihood.derivatives(design, outputs, beta, self.sums)
            log_prior = (
                (_PRIOR_FREEDOM + 1) / 2 * np.log(prior_precision(beta[self._bases :]) / prior_precision(0.0)).sum()
            )
            return Fit(chosen, beta, found.log_likelihood + log_prior - price, found.curvature), found.gradient

        fit, gradient = at(beta)
        for _ in range(_NEWTON_STEPS):
            slope, step = gradient - self._ridge(fit.beta) * fit.beta, self.stepped(fit, gradient) - fit.beta
            if slope @ step / 2 < _LEAST_IMPROVEMENT:
                return fit._replace(beta=fit.beta + step, aim=fit.aim + float(slope @ step) / 2)
            tries = (at(fit.beta + step / 2**halvings) for halvings in range(_HALVINGS))
            better = next((tried for tried in tries if tried[0].aim > fit.aim), None)
            if better is None:
                break
            fit, gradient = better
        return fit

    def pruned(self, fit: Fit, gradient: Array) -> Array:
        """The points after a step from a fit of the whole pool, with 0 for rules that no longer earn their price."""
        quadratic = _Quadratic(fit.curvature + np.diag(self._ridge(fit.beta)), gradient + fit.curvature @ fit.beta)
        # The quadratic would miss most of what is lost with a rule that is nearly always right.
        barred = np.abs(fit.beta) > self.likelihood.safe_step
        chosen, beta = fit.chosen, np.zeros(len(fit.chosen))
        while (moved := quadratic.best_move(chosen, self.prices, barred, self._bases, len(beta))) is not None:
            chosen = moved
        beta[chosen] = quadratic.best_beta(chosen)
        return beta

    def stepped(self, fit: Fit, gradient: Array) -> Array:
        """The points after one step of Newton's method, from the log-likelihood's `gradient` at the fit."""
        ridge = self._ridge(fit.beta)
        return np.asarray(fit.beta + np.linalg.solve(fit.curvature + np.diag(ridge), gradient - ridge * fit.beta))

    def improved(self, fit: Fit, most_rules: int) -> Fit:
        barred = np.zeros(len(self.design), bool)
        for _ in range(_FITS):
            beta = np.zeros(len(self.design))
            beta[fit.chosen] = fit.beta
            found = self.likelihood.derivatives(self.design, self.outputs, beta, self.sums)
            quadratic = _Quadratic(
                found.curvature + np.diag(self._ridge(beta)), found.gradient + found.curvature @ beta
            )
            path = [fit.chosen]
            while len(path) <= _MOVES_PER_FIT:
                moved = quadratic.best_move(path[-1], self.prices, barred, self._bases, most_rules)
                if moved is None:
                    break
                path.append(moved)
            if len(path) == 1:
                break
            # If the moves together do not help, the first alone may.
            for chosen in {len(path) - 1: path[-1], 1: path[1]}.values():
                tried = self.fit(chosen, quadratic.best_beta(chosen))
                if tried.aim > fit.aim:
                    fit = tried
                    break
            else:
                barred[np.setxor1d(path[1], fit.chosen)] = True
        return fit


class _Quadratic(NamedTuple):
    """The aim as linear @ beta - beta @ matrix @ beta / 2, over the whole pool."""

    matrix: Array
    linear: Array

    def best_beta(self, chosen: Places) -> Array:
        return np.asarray(np.linalg.solve(self.matrix[np.ix_(chosen, chosen)], self.linear[chosen]))

    def best_move(
        self, chosen: Places, prices: Array, barred: NDArray[np.bool_], bases: int, most: int
    ) -> Places | None:
        """The chosen after the one addition, removal or swap that helps most; None if none does."""
        inverse = np.linalg.inv(self.matrix[np.ix_(chosen, chosen)])
        beta, variances = inverse @ self.linear[chosen], np.diag(inverse)
        # Each candidate's regression on the chosen, and what that leaves of its slope and its curvature.
        loadings = inverse @ self.matrix[chosen]
        slopes = self.linear - beta @ self.matrix[chosen]
        curvatures = np.diag(self.matrix) - (loadings * self.matrix[chosen]).sum(axis=0)
        can_add = ~barred
        can_add[chosen] = False
        curvatures[chosen] = 1

        # A table of gains: a row for each chosen to remove and a last for none; likewise columns for those to add.
        gains = np.full((len(chosen) + 1, len(prices) + 1), -np.inf)
        removing = np.where(barred[chosen], -np.inf, prices[chosen] - beta**2 / (2 * variances))
        removing[:bases] = -np.inf
        gains[:-1, -1] = removing
        if len(chosen) - bases < most:
            gains[-1, :-1] = np.where(can_add, slopes**2 / (2 * curvatures) - prices, -np.inf)
        freed_slopes = slopes + loadings * (beta / variances)[:, None]
        freed_curvatures = curvatures + loadings**2 / variances[:, None]
        swapping = removing[:, None] + freed_slopes**2 / (2 * freed_curvatures) - prices
        gains[:-1, :-1] = np.where(can_add, swapping, -np.inf)

        removed, added = np.unravel_index(gains.argmax(), gains.shape)
        if gains[removed, added] <= _LEAST_IMPROVEMENT:
            return None
        kept = np.delete(chosen, removed) if removed < len(chosen) else chosen
        return np.append(kept, added) if added < len(prices) else kept

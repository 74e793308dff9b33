"""Work, the measure by which back ends are chosen and given up. It never reads the clock.

The unit is one operation of a large matrix product, of which a core does about 10¹¹ a second.
Slower kinds of operation count for as many of those as take the same time.
"""

from __future__ import annotations

import bisect
import math

from ..problem import Sizes, entry_count

_LEAST_SHARE = 0.1  # of the rival's work, spent before the rate of convergence is judged
_MOST_SHARE = 0.8  # of that work, within which the method must be predicted to finish
_LAST_GAIN = 1.5  # the least factor by which an error that has not sufficed must still fall


def decomposition_work(sizes: Sizes) -> float:
    """The operations of an eigendecomposition of every block, with the passes over its entries."""
    large = ((count, side) for count, side in sizes if side > 2)
    cubic = sum(count * (1e5 + 4e3 * side**2 + 10 * side**3) for count, side in large)
    return 2000 * entry_count(sizes) + cubic


class Convergence:
    """Predicts a first-order method's remaining work from its rate over the last half of its run.

    `rival` is the work in which another back end is expected to solve the program. The rate is not
    judged before the work `trial` has been spent.
    """

    def __init__(self, rival: float, trial: float = 0.0) -> None:
        self._rival, self._trial = rival, max(_LEAST_SHARE * rival, trial)
        self._spent: list[float] = []
        self._errors: list[float] = []

    def is_too_slow(self, spent: float, error: float, target: float) -> bool:
        """Note the error after this much work. Returns whether to hand over to the rival."""
        least = max(min(self._errors[-1] if self._errors else math.inf, error), 1e-300)
        self._spent.append(spent)
        self._errors.append(least)
        allowed = _MOST_SHARE * self._rival - spent
        if spent < self._trial or len(self._spent) == 1:
            return allowed < 0
        half = max(bisect.bisect(self._spent, spent / 2) - 1, 0)
        gained = math.log(self._errors[half] / least)
        needed = math.log(max(least / target, _LAST_GAIN))
        return not needed * (spent - self._spent[half]) <= gained * allowed


class StallDetector:
    """Notices when the error has not halved for `patience` rounds."""

    def __init__(self, patience: int) -> None:
        self._patience, self._idle, self._mark = patience, 0, math.inf

    def has_stalled(self, error: float) -> bool:
        """Note the error after a round."""
        self._idle += 1
        if error < self._mark / 2:
            self._idle, self._mark = 0, error
        return self._idle >= self._patience

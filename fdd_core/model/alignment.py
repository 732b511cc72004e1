"""Where on the normal trajectory a batch is: a left-to-right hidden Markov model, decoded forwards."""

import numpy as np
from numba import njit

from fdd_core.methods.base import State

# Minus the log probability of moving on by 0, 1, 2... positions from one sample to the next.
STEP_COST = -np.log(np.array([0.15, 0.66, 0.135, 0.03, 0.01, 0.006, 0.004, 0.003, 0.002]))
# Student-t readings, so that one faulty tag cannot drag the alignment along.
DEGREES_OF_FREEDOM = 4.0
# Successive deviations are far from independent, so each sample's evidence counts for less.
EVIDENCE = 0.5
BEAM = 40.0  # paths that cost this much more than the best are dropped
REACH = 60  # as are those this many positions from it


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _advance(
    values: np.ndarray,
    centre: np.ndarray,
    weight: np.ndarray,
    log_scale: np.ndarray,
    cost: np.ndarray,
    span: np.ndarray,
    last: int,
    position: np.ndarray,
    total: np.ndarray,
    steps: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Extend the cheapest path to each position by these samples; `span` is the live range of `cost` and its best."""
    low, high, best = span[0], span[1], span[2]
    for row in range(len(values)):
        first, high = low, min(high + len(STEP_COST) - 1, last)
        starts[row], least = first, np.inf
        for place in range(high, first - 1, -1):  # downwards, so that each reads the previous sample's costs
            cheapest, taken = np.inf, 0
            for step in range(min(len(STEP_COST), place - first + 1)):
                if cost[place - step] + STEP_COST[step] < cheapest:
                    cheapest, taken = cost[place - step] + STEP_COST[step], step
            misfit, spread = 0.0, 0.0
            for start in range(0, values.shape[1], 16):  # one logarithm serves the product of 16 tags
                product = 1.0
                for tag in range(start, min(start + 16, values.shape[1])):
                    gap = (values[row, tag] - centre[place, tag]) * weight[place, tag]
                    seen = gap == gap
                    product *= 1.0 + min(gap * gap, 1e12) if seen else 1.0
                    spread += log_scale[place, tag] if seen else 0.0
                misfit += np.log(product)
            cost[place] = cheapest + EVIDENCE * ((DEGREES_OF_FREEDOM + 1) / 2 * misfit + spread)
            if len(steps):
                steps[row, place - first] = taken
            if cost[place] <= least:
                least, best = cost[place], place
        while cost[low] > least + BEAM or low < best - REACH:
            cost[low] = np.inf
            low += 1
        while cost[high] > least + BEAM or high > best + REACH:
            cost[high] = np.inf
            high -= 1
        position[row], total[row] = best, least
    span[0], span[1], span[2] = low, high, best


class Aligner:
    """Follows batches along one trajectory. A phase column pins a batch to that phase's stretch of it."""

    def __init__(self, centre: np.ndarray, scale: np.ndarray, phase: np.ndarray) -> None:
        if not centre.shape == scale.shape == (len(phase), centre.shape[1]):
            raise ValueError("the parts of a trajectory differ in size")
        self.centre, self.phase = np.ascontiguousarray(centre), phase
        self.weight, self.log_scale = 1 / (scale * np.sqrt(DEGREES_OF_FREEDOM)), np.log(scale)
        self.has_phases = bool((phase >= 0).any())

    def follow(self, values: np.ndarray, phase: np.ndarray, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's position, from its past alone, and the cost of the best path so far."""
        position, total, _ = self._run(values, phase, state, keep_steps=False)
        return position, total

    def in_hindsight(self, values: np.ndarray, phase: np.ndarray) -> np.ndarray:
        """The positions of a finished training batch along its one best path."""
        position, _, pieces = self._run(values, phase, {}, keep_steps=True)
        for first, steps, starts in pieces:
            place = position[first + len(steps) - 1]
            for row in range(len(steps) - 1, -1, -1):
                position[first + row] = place
                place -= int(steps[row, place - starts[row]])
        return position

    def _run(
        self, values: np.ndarray, phase: np.ndarray, state: State, keep_steps: bool
    ) -> tuple[np.ndarray, np.ndarray, list[tuple[int, np.ndarray, np.ndarray]]]:
        if values.shape[1] != self.centre.shape[1]:
            raise ValueError("the samples and the trajectory differ in their tags")
        count, pieces = len(values), []
        position, total, starts = np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64)
        if not state:
            state["phase"] = -1
            self._enter(state, 0, len(self.phase) - 1, 0.0)
        changes = (np.flatnonzero(phase[1:] != phase[:-1]) + 1).tolist() if self.has_phases and count > 1 else []
        for first, end in zip([0, *changes], [*changes, count], strict=True):
            if self.has_phases and 0 <= phase[first] != state["phase"]:
                self._change_phase(state, int(phase[first]))
            steps = np.empty((end - first if keep_steps else 0, 2 * REACH + len(STEP_COST)), np.int8)
            rows = slice(first, end)
            _advance(
                *(values[rows], self.centre, self.weight, self.log_scale, state["cost"], state["span"], state["last"]),
                *(position[rows], total[rows], steps, starts[rows]),
            )
            pieces.append((first, steps, starts[rows]))
        return position, total, pieces

    def _enter(self, state: State, first: int, last: int, cost: float) -> None:
        state["cost"] = np.full(len(self.phase), np.inf)
        state["cost"][first] = cost
        state["span"], state["last"] = np.array([first, first, first], dtype=np.int64), last

    def _change_phase(self, state: State, phase: int) -> None:
        state["phase"], now = phase, int(state["span"][2])
        places = np.flatnonzero(self.phase == phase)
        if not len(places):  # a phase that this trajectory lacks: go by the tags
            state["last"] = len(self.phase) - 1
            return
        stretches = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        stretch = next((stretch for stretch in stretches if stretch[-1] >= now), stretches[-1])
        self._enter(state, int(stretch[0]), int(stretch[-1]), float(state["cost"][now]))

"""The running memories of `auto`. Arrays are channels (or signs) x samples x tags."""

import numpy as np
from numba import njit

# The channels: a tag's deviation, its change against its own slow level, and against its previous sample.
LEVEL, CHANGE, JUMP = range(3)
# The signs of a fault: the first two channels now, their moving averages, and the third's moving variance.
LEVEL_NOW, CHANGE_NOW, LEVEL_AVERAGE, CHANGE_AVERAGE, NOISE = range(5)
MISSING_FOR = 5  # the row of the memory that follows the signs

SLOW_RATE = 0.03
SLOW_PULL = 1.5  # the most that one sample pulls the slow level by, so that a fault is not soon taken for it
SETTLING = 10  # samples in which the slow level is a plain mean
AVERAGE_RATE = 0.08
LET_GO = 2.5  # an average drops to within this many jitters of a reading that is back near normal
NOISE_RATE = 0.07
NOISE_CAP = 9.0  # so that the two edges of a short fault are no noise
HELD_IN_A_GAP = 5  # samples


@njit(cache=True, nogil=True)
def pasts(z: np.ndarray, missing: np.ndarray, mode: np.ndarray, memory: np.ndarray, out: np.ndarray) -> None:
    """Each tag's slow level and previous value, before each sample. Both start anew in a new mode."""
    slow, last, count, known_mode = memory[0], memory[1], memory[2], memory[3]
    for row in range(len(z)):
        for tag in range(z.shape[1]):
            value = z[row, tag]
            if count[tag] == 0 or known_mode[tag] != mode[row]:
                slow[tag], last[tag], count[tag], known_mode[tag] = value, value, 0, mode[row]
            out[0, row, tag], out[1, row, tag] = slow[tag], last[tag]
            if not missing[row, tag]:
                count[tag] += 1
                pull = value - slow[tag]
                if count[tag] >= SETTLING:
                    pull = min(max(pull, -SLOW_PULL), SLOW_PULL)
                slow[tag] += max(1 / count[tag], SLOW_RATE) * pull
                last[tag] = value


@njit(cache=True, nogil=True)
def remember(errors: np.ndarray, missing: np.ndarray, jitter: np.ndarray, memory: np.ndarray, out: np.ndarray) -> None:
    """The five signs at each sample. In a gap a tag's stand still, then fade: a dead sensor is no process fault."""
    for row in range(errors.shape[1]):
        for tag in range(errors.shape[2]):
            memory[MISSING_FOR, tag] = memory[MISSING_FOR, tag] + 1 if missing[row, tag] else 0
            if memory[MISSING_FOR, tag] > HELD_IN_A_GAP:
                for sign in range(MISSING_FOR):
                    memory[sign, tag] *= 0.5
            elif not missing[row, tag]:
                for channel in range(2):
                    error, average = errors[channel, row, tag], memory[LEVEL_AVERAGE + channel, tag]
                    step, reach = error - average, LET_GO * jitter[channel, tag]
                    if step * average < 0 and abs(error) < abs(average) and abs(step) > reach:
                        step = reach if step > 0 else -reach
                        average = error - step
                    memory[channel, tag], memory[LEVEL_AVERAGE + channel, tag] = error, average + AVERAGE_RATE * step
                excess = min((errors[JUMP, row, tag] / jitter[JUMP, tag]) ** 2, NOISE_CAP) - 1
                memory[NOISE, tag] += NOISE_RATE * (excess - memory[NOISE, tag])
            for sign in range(NOISE):
                out[sign, row, tag] = memory[sign, tag]
            out[NOISE, row, tag] = max(memory[NOISE, tag], 0.0)

"""Following a plant's operating mode from sample to sample."""

import numpy as np

from fdd_core.methods.base import State

FAR_NEARER = 10


def follow_modes(ratios: np.ndarray, delay: int, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's current mode, and the mode to judge it by. A mode accepts a sample whose ratio is at most 1.

    Another mode becomes current once it alone has accepted `delay` samples in a row. A sample that none accepts is
    judged by the current mode, unless another is far nearer: a fault does not stop the plant from changing mode.
    """
    nearest = ratios.argmin(axis=1).tolist()
    mode, candidate, count = state.get("mode", nearest[0]), state.get("candidate", -1), state.get("count", 0)
    current, judged = [], []
    for ratio, best in zip(ratios.tolist(), nearest, strict=True):
        elsewhere = ratio[mode] > 1 >= ratio[best]
        count = (count + 1 if best == candidate else 1) if elsewhere else 0
        candidate = best
        if count >= delay:
            mode, count = best, 0
        current.append(mode)
        judged.append(best if elsewhere or ratio[mode] > max(1, FAR_NEARER * ratio[best]) else mode)
    state.update(mode=mode, candidate=candidate, count=count)
    return np.array(current), np.array(judged)


def follow_in_order(ratios: np.ndarray, state: State) -> tuple[np.ndarray, np.ndarray]:
    """The paper's rule: only the next mode of the training order is tried, and it takes over at once."""
    mode, current = state.get("mode", int(ratios[0].argmin())), []
    for ratio in ratios.tolist():
        following = (mode + 1) % len(ratio)
        mode = following if ratio[mode] > 1 >= ratio[following] else mode
        current.append(mode)
    state["mode"] = mode
    return np.array(current), np.array(current)

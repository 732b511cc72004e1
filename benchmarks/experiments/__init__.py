"""The papers' experiments. Each function yields the rows of one table."""

import pandas as pd

Row = dict[str, str]


def over(scores: pd.DataFrame, *statistics: str) -> pd.Series:
    """Which samples are over the limit of any of these statistics."""
    return pd.concat([scores[name] > scores[f"{name}_limit"] for name in statistics], axis=1).any(axis=1)


def percent(*shares: float) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def biased(frame: pd.DataFrame, tag: str, size: object) -> pd.DataFrame:
    return frame.assign(**{tag: frame[tag] + size})

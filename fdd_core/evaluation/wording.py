"""A comparison's figures as words, the same on the screen and in a terminal."""

import pandas as pd

from fdd_core.model.diagnosis import duration

UNKNOWN = "-"


def share(value: float, digits: int = 0) -> str:
    return UNKNOWN if pd.isna(value) else f"{value:.{digits}%}"


def delay(samples: float, seconds: float) -> str:
    if pd.isna(samples):
        return UNKNOWN
    return duration(samples, None) if pd.isna(seconds) else duration(seconds, 1)


def summary_table(summary: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": row.model,
            "False alarms": UNKNOWN if pd.isna(row.false_share) else str(row.false_alarms),
            "Normal samples over limit": share(row.false_share, 1),
            "Faults missed": f"{row.faults_missed} of {row.faults}" if row.faults else UNKNOWN,
            "Faulty samples missed": share(row.missed_share),
            "Median delay": delay(row.delay_samples, row.delay_seconds),
            "True cause first": share(row.cause_first),
            "Its mean rank": UNKNOWN if pd.isna(row.cause_rank) else f"{row.cause_rank:.1f}",
        }
        for row in summary.itertuples()
    )


def bias_table(biases: pd.DataFrame) -> pd.DataFrame:
    """Tags x models. A blank is a tag that the model does not watch."""
    words = [
        "not caught" if pd.isna(size) else f"{float(f'{size:.2g}'):g} {unit}".strip()
        for size, unit in zip(biases["smallest_bias"], biases["unit"], strict=True)
    ]
    table = biases.assign(words=words).pivot(index="tag", columns="model", values="words")
    return table.loc[biases["tag"].unique(), biases["model"].unique()].fillna("").rename_axis(index=None, columns=None)

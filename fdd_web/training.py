"""What to bear in mind when a model judges data that it learnt from."""

from typing import Any

from fdd_core.model.replay import Replay


def odd_batches(summary: dict[str, Any]) -> list[str]:
    """Training batches that the fit found odd, or that were over the limit when held out."""
    over = [run["name"] for run in summary["held_out"] if run["severity"] > 1 and summary["kind"] == "batch"]
    return list(dict.fromkeys([*summary["odd_batches"], *over]))


def training_notice(replay: Replay, batch: str) -> str:
    """Empty for new data."""
    summary = replay.model.summary
    if not replay.model.trained_on(replay.frame):
        return ""
    if batch in summary["left_out_batches"]:
        return "The fit left this batch out, as unlike the rest of the training data."
    if batch in odd_batches(summary):
        return "This batch is unlike the rest of the training data. The model learnt from it, so it may pass as normal."
    return "This was training data for the model, so it looks better than new data will."

"""Held-out error and coverage of end-quality predictions on the SBR batches, beside process-improve's BatchPLS.

    python benchmarks/end_quality.py DATA_FOLDER [--peer PYTHON] [--seeds 0 1 2]

Five folds for each seed; the model and the predictor are both refitted in each. Errors are root mean squares in
standard deviations of the quality, so always predicting the mean gives about 1. The peer is given the number of
components, from 1 to 8, that turns out best on the test batches for each quality and time, which flatters it.
"""

import argparse
import json
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

SEEN = (51, 101, 151, 200)  # samples of the 200


def folds(batches, seeds):
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(batches)
        yield from ((np.setdiff1d(order, order[fold::5]), order[fold::5]) for fold in range(5))


def ours(data, results, seeds):
    import fdd_core
    from fdd_core.workbench.quality import EndQuality

    for train, test in folds(results.index, seeds):
        learnt = data[data["batch"].isin(train)]
        model = fdd_core.fit(learnt)
        predictor = EndQuality.fit(model, learnt, results.loc[train].reset_index())
        for batch in test:
            replay = model.replay(data[data["batch"] == batch])
            shown = predictor.predict(replay, finished=True)
            for name, table in predictor.predict(replay, finished=True, everywhere=True).items():
                truth, spread = results.loc[batch, name], results[name].std()
                for seen in SEEN:
                    predicted, low, high = table.iloc[seen - 1]
                    yield {
                        "quality": name,
                        "seen": seen,
                        "error": ((predicted - truth) / spread) ** 2,
                        "covered": low <= truth <= high,
                        "width": (high - low) / spread,
                        "shown": shown[name]["predicted"].notna().iloc[seen - 1],
                    }


def peer(data, results, seeds):
    from process_improve.batch import BatchPLS

    warnings.simplefilter("ignore")
    runs = {name: run.drop(columns=["batch", "sample"]).reset_index(drop=True) for name, run in data.groupby("batch")}
    for train, test in folds(results.index, seeds):
        for components in range(1, 9):
            model = BatchPLS(components).fit({batch: runs[batch] for batch in train}, results.loc[train])
            for batch in test:
                for seen in SEEN:
                    misses = (model.predict_online(runs[batch], seen).y_hat - results.loc[batch]) / results.std()
                    for name, miss in misses.items():
                        yield {"quality": name, "seen": seen, "components": components, "error": miss**2}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds sbr")
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter that has process-improve")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    data = pd.read_csv(args.data / "sbr" / "data.csv.gz")
    results = pd.read_csv(args.data / "sbr" / "quality.csv.gz", index_col="batch")
    if args.as_peer:
        print(json.dumps(list(peer(data, results, args.seeds))))
        return
    trials = pd.DataFrame(ours(data, results, args.seeds))
    table = trials.groupby(["quality", "seen"]).mean()
    table["error"] **= 0.5
    if args.peer:
        command = [args.peer, __file__, args.data, "--as-peer", "--seeds", *map(str, args.seeds)]
        theirs = pd.DataFrame(json.loads(subprocess.check_output(command)))
        by_size = theirs.groupby(["quality", "seen", "components"])["error"].mean() ** 0.5
        table.insert(1, "peer error", by_size.groupby(["quality", "seen"]).min())
    print(table.round(2).to_string(), table.groupby("seen").mean().round(2).to_string(), sep="\n\n")
    print(f"\nThe 90% intervals that were shown covered {trials.loc[trials['shown'], 'covered'].mean():.1%}.")


if __name__ == "__main__":
    main()

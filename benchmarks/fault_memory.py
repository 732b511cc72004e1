"""How often fault memory names the right past fault, and leaves unknown ones unnamed.

    python benchmarks/fault_memory.py [DATA_FOLDER] [--method auto] [--seeds 3 4 5 6]

Memory holds one example of each fault: from another operating mode (tennessee-modes) or another batch (kneader).
An unknown fault is the same test with its own example taken out. A fault that raised no alarm is counted apart.
The weights of a fingerprint were chosen on seeds 0 to 2 and on the Tennessee runs.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.workbench.memory import Fingerprint, faults_in, recall

AGES = (10, 30, 120, None)  # samples after the alarm; None is its end


def alarmed(model, data, onset):
    replay = model.replay(data)
    return next(((replay, fault) for fault in faults_in(replay) if fault.end >= onset), None)


def fingerprint(case, age):
    replay, fault = case
    return Fingerprint.of(replay, fault.start, min(fault.end, fault.start + (age or len(replay))))


def tennessee(folder, method, one_model):
    labels = pd.read_csv(folder / "labels.csv")
    training = {mode: pd.read_csv(folder / f"mode{mode}_train.csv.gz") for mode in labels["mode"].unique()}
    if one_model:
        models = dict.fromkeys(training, fdd_core.fit(pd.concat(training.values(), ignore_index=True), method))
    else:
        models = {mode: fdd_core.fit(frame, method) for mode, frame in training.items()}
    return [
        {
            r.description: alarmed(models[mode], pd.read_csv(folder / r.file), int(r.onset) - 1)
            for r in rows.itertuples()
        }
        for mode, rows in labels.dropna(subset="onset").groupby("mode")
    ]


def kneaded(seed, method):
    """Five rounds of every fault; those that can begin mid-batch do so at a random time."""
    model, random = fdd_core.fit(kneader.simulate(15, seed), method), np.random.default_rng(seed)
    rounds = [{} for _ in range(5)]
    for number, cases in enumerate(rounds):
        for offset, (name, fault) in enumerate(kneader.FAULTS.items()):
            minute = int(random.integers(15, 45)) if fault.minute else 0
            batch = kneader.simulate(1, seed, name, minute, first_batch=100 + 10 * number + offset)
            cases[name] = alarmed(model, batch, round(minute * 60 / kneader.PERIOD))
    return rounds


def trials(rounds, age):
    past = [{name: fingerprint(case, None) for name, case in cases.items() if case} for cases in rounds]
    new = [{name: fingerprint(case, age) for name, case in cases.items() if case} for cases in rounds]
    for learnt, met in permutations(range(len(rounds)), 2):
        for name in new[met].keys() & past[learnt].keys():
            named = [match.label for match in recall(new[met][name], past[learnt].items())]
            nearest = recall(new[met][name], past[learnt].items(), least=0)[0].label
            yield {
                "fault": name,
                "nearest right": nearest == name,
                "named right": named[:1] == [name],
                "named wrong": named[:1] not in ([], [name]),
                "unnamed": not named,
                "unknown unnamed": not set(named) - {name},
            }


def show(title, plants):
    cases = [case for rounds in plants for cases in rounds for case in cases.values()]
    outcomes = {age or "end": pd.DataFrame(t for rounds in plants for t in trials(rounds, age)) for age in AGES}
    print(f"\n{title}: {len(outcomes['end'])} trials; {cases.count(None)} of {len(cases)} faults raised no alarm")
    table = pd.DataFrame({age: 100 * outcome.mean(numeric_only=True) for age, outcome in outcomes.items()}).T
    print(table.rename_axis(columns="samples after alarm").round(0).to_string())
    for name, right in outcomes["end"].groupby("fault")["named right"]:
        if not right.all():
            print(f"  {name}: {right.sum()} of {len(right)} named right at the end")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, help="the folder that holds tennessee-modes")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seeds", nargs="+", type=int, default=[3, 4, 5, 6])
    args = parser.parse_args()
    show("Kneader", [kneaded(seed, args.method) for seed in args.seeds])
    if args.data:
        show("Tennessee, a model for each mode", [tennessee(args.data / "tennessee-modes", args.method, False)])
        show("Tennessee, one model for all modes", [tennessee(args.data / "tennessee-modes", args.method, True)])

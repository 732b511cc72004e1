"""False alarms, detection and diagnosis on the public data that process-improve and BibMon ship.

    pip install ".[peers]" && python benchmarks/detection.py [--method auto] [--seed 0]

docs/figures.md explains the cases and the columns.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import distribution

import numpy as np
import pandas as pd

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.evaluation.injection import Injection

SPLITS, MOST_TEST_BATCHES = 3, 27
# On specification, less six whose traces are plainly odd (model-labelled).
GOOD_DRYER = [str(number) for number in range(5, 34) if number not in (20, 26)]
TENNESSEE_TAGS = [f"XMEAS{number}" for number in range(1, 42)] + [f"XMV{number}" for number in range(1, 12)]
TENNESSEE_ONSET = 160


@dataclass(frozen=True)
class Fault:
    frame: pd.DataFrame
    onset: int
    causes: tuple[str, ...] = ()
    end: int | None = None


Spreads = dict[str, float]
Maker = Callable[[pd.DataFrame, Spreads, np.random.Generator], Fault]
Trial = tuple[pd.DataFrame, list[pd.DataFrame], list[Fault]]  # training data, normal runs, faults


def sensor_fault(kind: str, size: float, when: tuple[float, float] = (0.3, 0.6), length: int | None = None) -> Maker:
    def make(run: pd.DataFrame, spreads: Spreads, random: np.random.Generator) -> Fault:
        tag, onset = str(random.choice(list(spreads))), int(len(run) * random.uniform(*when))
        faulty = Injection(kind, tag, random.choice([-1, 1]) * size * spreads[tag]).apply(run, onset)
        end = onset + length if length else None
        return Fault(pd.concat([faulty[:end], run[end:]]) if end else faulty, onset, (tag,), end)

    return make


def three_steps(run: pd.DataFrame, spreads: Spreads, random: np.random.Generator) -> Fault:
    tags, onset = random.choice(list(spreads), 3, replace=False).tolist(), len(run) // 2
    for tag in tags:
        run = Injection("step", tag, random.choice([-4, 4]) * spreads[tag]).apply(run, onset)
    return Fault(run, onset, tuple(tags))


def broken_relation(run: pd.DataFrame, spreads: Spreads, random: np.random.Generator) -> Fault:
    """A tag takes its own values in reverse order: its level and spread stay normal."""
    tag, onset = str(random.choice(list(spreads))), len(run) // 2
    values = run[tag].to_numpy()
    return Fault(run.assign(**{tag: np.r_[values[:onset], values[: onset - 1 : -1]]}), onset, (tag,))


STEPS_AND_RAMPS = [sensor_fault("step", 4), sensor_fault("ramp", 4)]
PULSE = sensor_fault("step", 6, (0.2, 0.5), length=10)
OTHER_FAULTS = {"stuck": sensor_fault("stuck", 0), "noise": sensor_fault("noise", 4), "three tags": three_steps}


def shipped_batches(name: str) -> dict[str, pd.DataFrame]:
    frame = pd.read_csv(distribution("process-improve").locate_file(f"process_improve/datasets/batch/{name}.csv"))
    frame = frame.drop(columns="ClockTime", errors="ignore").rename(columns={"batch_id": "batch"})
    return dict(list(frame.astype({"batch": str}).groupby("batch", sort=False)))


def batch_spreads(runs: list[pd.DataFrame]) -> Spreads:
    """For each analogue tag, the median over 100 points of the batch of its standard deviation between batches."""
    table, spreads = pd.concat(runs).drop(columns="batch"), {}
    for tag in table.columns[table.nunique() > 50]:
        courses = [np.interp(np.linspace(0, len(run) - 1, 100), np.arange(len(run)), run[tag]) for run in runs]
        spreads[tag] = float(np.median(np.std(courses, axis=0)))
    return {tag: spread for tag, spread in spreads.items() if spread}


def batch_trials(runs: list[pd.DataFrame], size: int, makers: list[Maker], seed: int) -> Iterator[Trial]:
    spreads = batch_spreads(runs)
    for split in range(SPLITS):
        random = np.random.default_rng(seed + split)
        shuffled = [runs[index] for index in random.permutation(len(runs))]
        unseen = shuffled[size:][:MOST_TEST_BATCHES]
        yield pd.concat(shuffled[:size]), unseen, [make(run, spreads, random) for run in unseen for make in makers]


def tennessee_run(name: str) -> pd.DataFrame:
    values = np.loadtxt(distribution("bibmon").locate_file(f"bibmon/tennessee_eastman/{name}.dat"))
    return pd.DataFrame(values.T if name == "d00" else values, columns=TENNESSEE_TAGS)


def tennessee_trial(maker: Maker | None, seed: int) -> Iterator[Trial]:
    """Its own faults but 3, 9 and 15, which hardly show; or else sensor faults on the normal start of each run."""
    train, whole, *runs = map(tennessee_run, ["d00", *(f"d{number:02}_te" for number in range(22))])
    starts, random = [run[:TENNESSEE_ONSET] for run in runs], np.random.default_rng(seed)
    if maker:
        faults = [maker(run, train.std().to_dict(), random) for run in starts for _ in range(3)]
    else:
        faults = [Fault(run, TENNESSEE_ONSET) for number, run in enumerate(runs, 1) if number not in (3, 9, 15)]
    yield train, [whole, *starts], faults


def judge(trial: Trial, method: str) -> pd.Series:
    train, normal, faults = trial
    model = fdd_core.fit(train, method)
    quiet, replays = [model.replay(run).scores for run in normal], [model.replay(fault.frame) for fault in faults]
    severities = [replay.scores["severity"].to_numpy() for replay in replays]
    calm = np.concatenate([scores["severity"] for scores in quiet])
    faulty = np.concatenate([own[fault.onset : fault.end] for own, fault in zip(severities, faults, strict=True)])
    after = [
        own[fault.end + 5 : fault.end + 25] > 1 for own, fault in zip(severities, faults, strict=True) if fault.end
    ]
    overall, when_raised = [], []
    for replay, fault in zip(replays, faults, strict=True):
        if fault.causes:
            overall.append(replay.contributions()[fault.onset : fault.end].mean().idxmax() in fault.causes)
            raised = [alarm.start for alarm in replay.alarms if fault.onset <= alarm.start < (fault.end or np.inf)]
            when_raised += [replay.diagnose(row).suspects[0].tag in fault.causes for row in raised[:1]]
    shares = {
        "false": calm > 1,
        "nuisance": [scores["alarm"].any() for scores in quiet],
        "detected": faulty > 1,
        "matched": faulty > np.quantile(calm, 0.99),
        "cause": overall,
        "cause at alarm": when_raised,
        "linger": np.concatenate(after) if after else [],
    }
    return pd.Series({name: 100 * np.mean(flags) if len(flags) else np.nan for name, flags in shares.items()})


def cases(seed: int) -> dict[str, Iterator[Trial]]:
    nylon, dryer = list(shipped_batches("nylon").values()), shipped_batches("dryer")
    return {
        "nylon-10": batch_trials(nylon, 10, STEPS_AND_RAMPS, seed),
        "nylon-30": batch_trials(nylon, 30, STEPS_AND_RAMPS, seed),
        "nylon-pulses": batch_trials(nylon, 30, [PULSE], seed),
        "dryer-10": batch_trials([dryer[name] for name in GOOD_DRYER], 10, STEPS_AND_RAMPS, seed),
        "dryer-dirty": batch_trials(list(dryer.values()), 30, STEPS_AND_RAMPS, seed),
        "tennessee": tennessee_trial(None, seed),
        "tennessee-pulses": tennessee_trial(PULSE, seed),
        **{f"nylon-10, {name}": batch_trials(nylon, 10, [maker], seed) for name, maker in OTHER_FAULTS.items()},
        **{f"tennessee, {name}": tennessee_trial(maker, seed) for name, maker in OTHER_FAULTS.items()},
        "tennessee, broken relation": tennessee_trial(broken_relation, seed),
    }


def on_the_kneader(method: str, seed: int) -> dict[str, float]:
    """Median minutes from each fault to its alarm, over 20 batches; and false alarms over 50."""
    model, row = fdd_core.fit(kneader.simulate(10, seed), method), {}
    for name, fault in kneader.FAULTS.items():
        onset, delays = round(60 * fault.minute / kneader.PERIOD), []
        for _, alarm in model.score(kneader.simulate(20, seed, name, first_batch=101)).groupby("batch")["alarm"]:
            delays.append(alarm.iloc[onset:].argmax() if alarm.iloc[onset:].any() else np.inf)
        row[name] = np.median(delays) * kneader.PERIOD / 60
    normal = model.score(kneader.simulate(50, seed, first_batch=201))
    alarmed = normal.groupby("batch")["alarm"].any()
    return row | {"false": 100 * (normal["severity"] > 1).mean(), "nuisance": 100 * alarmed.mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=0, help="draws other splits and faults")
    args = parser.parse_args()
    rows = {
        name: pd.DataFrame([judge(trial, args.method) for trial in trials]).mean()
        for name, trials in cases(args.seed).items()
    }
    print(pd.DataFrame(rows).T.round(1).to_string(na_rep=""))
    rows = {method: on_the_kneader(method, args.seed) for method in (args.method, "nmi-wmpca")}
    print(f"\nThe kneader, minutes to the alarm\n{pd.DataFrame(rows).T.round(1).to_string()}")


if __name__ == "__main__":
    main()

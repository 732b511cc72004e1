"""Hierarchical common and specific monitoring (HCnS), its single-mode form DLNGM and its baseline CnI-PLS."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Options, Rows, Scores, State, Statistic, Training, View
from fdd_core.methods.layers import Layer, Weight, extract, high_order, low_order
from fdd_core.methods.limits import kernel_quantile, t2_limit
from fdd_core.methods.mode_choice import follow_in_order, follow_modes
from fdd_core.methods.options import Option
from fdd_core.methods.quadratic import additive, fault_estimate, of_prime_suspect, reconstructed, whitener

FEWEST_LABELLED_ROWS = 10
RIDGE = 1e-6
WILD = 5.0  # times the 95% level
LAYER_LENIENCY = 2.0  # a layer sees few directions, so the residual gets most of the false-alarm budget


@dataclass(frozen=True)
class Plan:
    """A layer to extract. Its name is that of its statistic, after `T2_`, and of the option that sizes it."""

    name: str
    label: str
    weight: Weight
    common: bool
    components: int = 2


def _statistics(plans: tuple[Plan, ...]) -> tuple[Statistic, ...]:
    layers = (Statistic(f"T2_{plan.name}", f"{plan.label} T²", leniency=LAYER_LENIENCY) for plan in plans)
    return (*layers, Statistic("T2_residual", "Residual T²"))


def _views(plans: tuple[Plan, ...]) -> tuple[View, ...]:
    parts = (View(each.name, each.label.removesuffix(" T²"), adds_up_to=each.name) for each in _statistics(plans))
    return (View("combined", "Most likely cause"), *parts)


def _sizes(plans: tuple[Plan, ...]) -> tuple[Option, ...]:
    advice = "Leave empty for {}, or fewer where there are few tags."
    return tuple(Option(p.name, f"{p.label} components", int, None, advice.format(p.components), 1) for p in plans)


_SWITCHING = (
    Option("switch_after", "Samples to change mode", int, 3, "In a row, that fit another mode.", 1, 1000),
    Option(
        "switching",
        "Mode changes to",
        str,
        "any",
        "The paper tries only the next mode of the training order, and changes at once.",
        choices=("any", "next"),
    ),
)


@dataclass(frozen=True)
class Layered(Method):
    """Layers common to all modes, then each mode's own, then a residual. A statistic is |x root|^2 over its limit."""

    plans: ClassVar[tuple[Plan, ...]]
    needs_quality = True

    centres: np.ndarray  # modes x tags
    spreads: np.ndarray
    roots: list[list[np.ndarray]]  # by mode and statistic
    limits: np.ndarray  # modes x statistics
    loadings: np.ndarray  # tags x the common components
    switch_after: int | None  # None for the paper's rule

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        labelled = ~np.isnan(training.quality).all(axis=1)
        modes = training.modes if cls.uses_modes and training.modes else [""]
        counts = np.bincount(cls._modes(training.runs)[labelled], minlength=len(modes))
        if counts.min() < FEWEST_LABELLED_ROWS:
            where = f" in mode {modes[counts.argmin()]!r}" if len(modes) > 1 else ""
            raise InputError(
                f"Only {counts.min()} training rows{where} have a quality value, and {cls.name} needs "
                f"{FEWEST_LABELLED_ROWS}. Add data with more lab results, or use a method that needs no quality."
            )
        tags = len(training.tags)
        sizes = {plan.name: options[plan.name] or plan.components for plan in cls.plans}
        while sum(sizes.values()) >= tags:
            reducible = [name for name, size in sizes.items() if size > 1 and not options[name]]
            if not reducible:
                raise InputError(
                    f"{cls.name} with {sum(sizes.values())} components in its layers needs more tags that vary than "
                    f"that, and the data has {tags}. Choose more tags, fewer components or another method."
                )
            sizes[max(reversed(reducible), key=sizes.__getitem__)] -= 1
        return options | sizes

    @classmethod
    def _modes(cls, runs: list[Rows]) -> np.ndarray:
        known = [run.mode if cls.uses_modes and run.mode is not None else np.zeros(len(run.z), int) for run in runs]
        return np.concatenate(known)

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        mode, random = cls._modes(training.runs), np.random.default_rng(options["seed"])
        members = [mode == number for number in range(mode.max() + 1)]
        scaled, centres, spreads = _standardise(training.z, members)

        def peel(x: np.ndarray, y: np.ndarray, modes: np.ndarray, common: bool) -> tuple[list[Layer], Any, Any]:
            layers = []
            for plan in (plan for plan in cls.plans if plan.common == common):
                layer, x, y = extract(x, y, modes, plan.weight, options[plan.name], random)
                layers.append(layer)
            return layers, x, y

        common, x, y = peel(scaled, _standardise(training.quality, members)[0], mode, common=True)
        roots = [_roots(scaled[own], common + peel(x[own], y[own], mode[own], common=False)[0]) for own in members]
        delay = None if options.get("switching") == "next" else options.get("switch_after", 1)
        untuned = np.ones((len(members), len(cls.statistics)))
        return cls(centres, spreads, roots, untuned, np.hstack([layer.loadings for layer in common]), delay)

    @cached_property
    def _joined(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each mode, its roots side by side, and a matrix that sums their squared outputs by statistic."""
        widths = [[root.shape[1] for root in roots] for roots in self.roots]
        return [(np.hstack(r), np.eye(len(r)).repeat(w, axis=0)) for r, w in zip(self.roots, widths, strict=True)]

    def _scaled(self, z: np.ndarray, mode: int) -> np.ndarray:
        return (z - self.centres[mode]) / self.spreads[mode]

    def _under_each_mode(self, z: np.ndarray) -> np.ndarray:
        """Modes x samples x statistics."""
        return np.array([(self._scaled(z, mode) @ root) ** 2 @ sums for mode, (root, sums) in enumerate(self._joined)])

    def inner(self, rows: Rows) -> np.ndarray:
        return self._under_each_mode(rows.z)[self._modes([rows]), np.arange(len(rows.z))]

    def tune(self, runs: list[Rows], inner: list[np.ndarray], options: Options) -> dict[str, Any]:
        values, mode, paper = np.concatenate(inner), self._modes(runs), options["limits"] == "paper"
        level = options["confidence"] if paper else 1 - (1 - options["confidence"]) / len(self.statistics)
        limits = []
        for number, roots in enumerate(self.roots):
            own = values[mode == number]
            # One wild value would set so far a quantile in some refits and not in others, and they must agree.
            tame = (column[column <= WILD * np.quantile(column, 0.95)] for column in own.T)
            limits.append([kernel_quantile(column, level) for column in tame])
            for index, plan in enumerate(self.plans):
                if paper and plan.weight is low_order:
                    limits[-1][index] = t2_limit(max(1, roots[index].shape[1]), len(own), level)
        return {"limits": np.maximum(limits, 1e-9)}

    def paper_limits(self, training: dict[str, np.ndarray], confidence: float) -> dict[str, float]:
        return dict.fromkeys(training, 1.0)

    def score(self, rows: Rows, state: State) -> Scores:
        ratios = self._under_each_mode(rows.z) / self.limits[:, None]
        worst, delay = ratios.max(axis=2).T, self.switch_after
        current, judged = follow_in_order(worst, state) if delay is None else follow_modes(worst, delay, state)
        names = [statistic.name for statistic in self.statistics]

        def explain(view: str) -> np.ndarray:
            blame = np.empty_like(rows.z)
            for mode in np.unique(judged):
                own, x = judged == mode, self._scaled(rows.z[judged == mode], mode)
                roots = [root / np.sqrt(limit) for root, limit in zip(self.roots[mode], self.limits[mode], strict=True)]
                blame[own] = (
                    additive(x, roots[names.index(view)]) if view in names else reconstructed(x, np.hstack(roots))
                )
            return blame

        statistics = dict(zip(names, ratios[judged, np.arange(len(judged))].T, strict=True))
        normal = self.centres[judged], self.spreads[judged]
        mode = current if self.uses_modes else None
        evidence, sizes = self._fault(rows.z, judged)
        fault_sizes = of_prime_suspect(evidence, sizes, rows.z - normal[0])
        return Scores(statistics, explain, mode=mode, normal=normal, evidence=evidence, fault_sizes=fault_sizes)

    def _fault(self, z: np.ndarray, judged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size, evidence = np.empty_like(z), np.empty_like(z)
        for mode in set(judged.tolist()):
            own = judged == mode
            evidence[own], size[own] = fault_estimate(self._scaled(z[own], mode), self._joined[mode][0])
        return evidence, size * self.spreads[judged]

    def describe(self) -> dict[str, Any]:
        sizes = {plan.name: root.shape[1] for plan, root in zip(self.plans, self.roots[0], strict=False)}
        normal = [self.centres.tolist(), self.spreads.tolist()]
        return {"loadings": self.loadings.T.tolist(), "layers": sizes, "normal_by_mode": normal}


def _standardise(values: np.ndarray, members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By each mode's own mean and spread, which are returned too. What is constant in a mode is not scaled."""
    scaled, centres, spreads = np.empty_like(values), [], []
    for own in members:
        known = np.ma.masked_invalid(values[own])
        centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        spread[spread <= 1e-9 * np.abs(centre)] = 1
        scaled[own] = (values[own] - centre) / spread
        centres.append(centre)
        spreads.append(spread)
    return scaled, np.array(centres), np.array(spreads)


def _roots(x: np.ndarray, layers: list[Layer]) -> list[np.ndarray]:
    """For one mode's rows, the root of each layer's T2 and then of the residual's."""
    roots, remainder = [], np.eye(x.shape[1])
    for layer in layers:
        to_scores = remainder @ layer.projection
        roots.append(to_scores @ whitener(x @ to_scores, ridge=RIDGE))
        remainder = remainder @ layer.remainder
    return [*roots, remainder @ whitener(x @ remainder, ridge=RIDGE)]


@dataclass(frozen=True)
class Hcns(Layered):
    name = "hcns"
    title = "Common and specific subspaces (HCnS)"
    purpose = "For a plant with several modes or grades: follows the mode, and tells shared faults from one mode's own."
    plans = (
        Plan("common_high", "Common high-order", high_order, common=True),
        Plan("common_low", "Common low-order", low_order, common=True),
        Plan("specific_high", "Specific high-order", high_order, common=False),
        Plan("specific_low", "Specific low-order", low_order, common=False),
    )
    statistics, views, options = _statistics(plans), _views(plans), _sizes(plans) + _SWITCHING
    uses_modes = True


@dataclass(frozen=True)
class Dlngm(Layered):
    name = "dlngm"
    title = "Double-layer non-Gaussian model (DLNGM)"
    purpose = "HCnS for one mode: watches the non-Gaussian and the Gaussian variation that bear on quality."
    plans = (Plan("high", "High-order", high_order, common=True), Plan("low", "Low-order", low_order, common=True))
    statistics, views, options = _statistics(plans), _views(plans), _sizes(plans)


@dataclass(frozen=True)
class CniPls(Layered):
    name = "cni-pls"
    title = "Common and individual PLS (CnI-PLS)"
    purpose = "The linear form of HCnS, for several modes or grades: quicker, and usually as good."
    plans = (
        Plan("common", "Common", low_order, common=True, components=4),
        Plan("individual", "Individual", low_order, common=False, components=4),
    )
    statistics, views, options = _statistics(plans), _views(plans), _sizes(plans) + _SWITCHING
    uses_modes = True

"""The searches behind TUNE, each by five-fold cross-validation over pipes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..arrays import Floats
from ..network import Trait
from ..progress import Progress
from ..threads import in_threads
from . import forest
from .method import Settings
from .metrics import Scores, score
from .rules import detection_thresholds
from .sample import Sample
from .validation import draw_per_pipe, one_per_pipe, pool, run_fold, scattered_folds

_MOST_PIPES = {"boosted": 20_000, "forest": 8_000, "gompitz": 3_000}
_WEIGHT_DRAWS, _SEARCH_TREES = 40, 20
_NODE_SIZES = (5, 20, 55, 150, 400)
_MOST_COHORT_FIELDS, _CANDIDATE_FIELDS = 5, 6


@dataclass(frozen=True)
class Trial:
    label: str
    settings: Settings
    scores: Scores


@dataclass(frozen=True)
class Step:
    """One step of a search, with its trials from best to worst by the figure `judged_by`."""

    title: str
    judged_by: str
    trials: list[Trial]


@dataclass(frozen=True)
class Search:
    settings: Settings
    steps: list[Step]


Candidates = dict[str, Settings]
Runner = Callable[[Candidates, Progress], list[Trial]]


def search(sample: Sample, traits: list[Trait], settings: Settings, progress: Progress) -> Search:
    share = _MOST_PIPES[settings.method] / len(np.unique(sample.pipes.pipe))
    sample = sample.take(draw_per_pipe(sample, settings.seed, 2) < share)
    folds = scattered_folds(sample, one_per_pipe(sample, settings.seed), settings.seed)
    muted = progress.muted()

    def scores_of(candidate: Settings) -> Scores:
        held_out = pool(sample, [run_fold(sample, traits, candidate, fold, muted) for fold in folds])
        return held_out.scores(detection_thresholds(held_out.worse))

    def votes_of(candidate: Settings) -> Scores:
        """As in the study, the forest is judged by its weighted vote."""
        votes = np.zeros((len(sample), sample.classes))
        for fold in folds:
            train = sample.take(fold.train)
            coders, features = forest.prepare(train)
            grown = forest.grow(train, features, replace(candidate, trees=_SEARCH_TREES), muted)
            votes[fold.test] = grown.evaluate(forest.features_of(sample.take(fold.test), coders))[0]
        tested = np.flatnonzero(votes.any(axis=1))
        return score(
            sample.condition[tested],
            sample.age[tested],
            1 - votes[tested].cumsum(axis=1)[:, :-1],
            votes[tested].argmax(axis=1),
        )

    def run(candidates: Candidates, part: Progress) -> list[Trial]:
        results = in_threads(votes_of if settings.method == "forest" else scores_of, list(candidates.values()), part)
        return [Trial(label, candidates[label], scores) for label, scores in zip(candidates, results, strict=True)]

    if settings.method == "forest":
        return _search_forest(run, sample, settings, progress)
    if settings.method == "gompitz":
        return _search_gompitz(run, traits, settings, progress)
    grid = {
        f"depth {depth}, {rounds} rounds": replace(settings, depth=depth, rounds=rounds)
        for depth in (2, 4, 6)
        for rounds in (20, 50, 150)
    }
    step = _ranked("Depth and number of trees", "rps", run(grid, progress))
    return Search(step.trials[0].settings, [step])


def _ranked(title: str, judged_by: str, trials: list[Trial]) -> Step:
    return Step(title, judged_by, sorted(trials, key=lambda trial: trial.scores.figures()[judged_by]))


def _search_forest(run: Runner, sample: Sample, settings: Settings, progress: Progress) -> Search:
    """Class weights at random, then for each level's best weights a grid of mtry and nodesize."""
    rng = np.random.default_rng(settings.seed)
    shares = np.bincount(sample.condition, minlength=sample.classes) + 1
    drawn = np.exp(rng.uniform(np.log(0.2), np.log(3), (_WEIGHT_DRAWS, sample.classes - 1)))
    weights: Floats = np.vstack([shares[:-1] / shares[-1], np.ones(sample.classes - 1), drawn]).round(2).clip(0.01)
    candidates = {
        "weights " + ", ".join(f"{weight:g}" for weight in [*row, 1]): replace(settings, class_weights=[*row, 1.0])
        for row in weights.tolist()
    }
    trials = run(candidates, progress.part(0, 0.5))
    features = sample.pipes.values.shape[1] + 1
    steps, best = [], {}
    for index, level in enumerate(("network", "pipe")):
        coarse = _ranked(f"Class weights for the {level} level", f"k_{level}", trials)
        grid = {
            f"mtry {mtry}, nodesize {size}": replace(coarse.trials[0].settings, mtry=mtry, node_size=size)
            for mtry in sorted({-(-features * quarter // 4) for quarter in range(1, 5)})
            for size in _NODE_SIZES
        }
        tried = run(grid, progress.part(0.5 + index / 4, 0.75 + index / 4))
        fine = _ranked(f"mtry and nodesize for the {level} level", f"k_{level}", tried)
        steps += [coarse, fine]
        best[level] = fine.trials[0].settings
    return Search(best[settings.tune_level], steps)


def _search_gompitz(run: Runner, traits: list[Trait], settings: Settings, progress: Progress) -> Search:
    """Cohorts of one to five categorical fields, then covariates, added for as long as one helps."""
    bare = replace(settings, choose_covariates=False, initial_covariates=[], rate_covariates=[])

    def cohorts(groups: list[tuple[str, ...]]) -> Candidates:
        return {" + ".join(group) or "no cohorts": replace(bare, cohorts=list(group)) for group in groups}

    singles = run(cohorts([(trait.name,) for trait in traits if trait.is_category] or [()]), progress.part(0, 0.1))
    fields = [
        name for trial in _ranked("", "rps", singles).trials[:_CANDIDATE_FIELDS] for name in trial.settings.cohorts
    ]
    groups = [group for size in range(2, _MOST_COHORT_FIELDS + 1) for group in combinations(fields, size)]
    first = _ranked("Cohorts", "rps", singles + run(cohorts(groups), progress.part(0.1, 0.75)))

    best = replace(first.trials[0], label="no covariates")
    remaining = [trait.name for trait in traits if trait.name not in best.settings.cohorts]

    def adding(names: list[str]) -> Candidates:
        lists = [[*best.settings.rate_covariates, name] for name in names]
        return {
            " + ".join(used): replace(best.settings, initial_covariates=used, rate_covariates=used) for used in lists
        }

    alone = _ranked("", "rps", run(adding(remaining), progress.part(0.75, 0.9))).trials
    helpful = [trial for trial in alone if trial.scores.rps < best.scores.rps]
    tried = [best, *alone]
    for index, trial in enumerate(helpful):
        if index:
            trial = run(adding(trial.settings.rate_covariates), progress.muted())[0]
            tried.append(trial)
        best = min(best, trial, key=lambda candidate: candidate.scores.rps)
        progress.update(0.9 + 0.1 * index / len(helpful))
    return Search(best.settings, [first, _ranked("Covariates", "rps", tried)])

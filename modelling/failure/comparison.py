"""All methods side by side: forward in time, and by the protocol of Winkler et al. (2018)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import InputError
from ..fields.failure import FAILURE_COMPARISON, METHODS
from ..network import NetworkFields
from ..progress import SILENT, Progress
from ..ranking import auc, capture_curve
from ..threads import in_threads, one_blas_thread
from .backtest import MIN_EARLIER_BREAKS, MIN_LATER_BREAKS, Backtest, backtest_cut, score
from .classifiers import Classifier
from .dataset import Dataset, read_dataset
from .model import MIN_BREAKS_TO_CLASSIFY, SIMPLE, Groundwork, method_for
from .paper import PaperTable, paper_table
from .prediction import data_cautions, ready_to_learn
from .settings import BreakFields, Settings

FOLDS = 5
# The protocol fits each classifier six times, so in a large city it is followed on a share of the pipes.
_PROTOCOL_BREAKS = 10_000
CLASSIFIERS = METHODS[1:]


@dataclass(frozen=True)
class Holdout:
    """A classifier on a random half of the table. `confusion` is by actual and predicted class, breaks first."""

    confusion: Ints
    roc: tuple[Floats, Floats]
    importance: dict[str, float]
    figures: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    data: Dataset
    backtests: dict[str, Backtest]
    holdouts: dict[str, Holdout]
    table: pd.DataFrame
    cautions: list[str]


def compare(
    pipes: pd.DataFrame,
    breaks: pd.DataFrame,
    network_fields: NetworkFields,
    break_fields: BreakFields,
    settings: Settings | None = None,
    records_from: int | None = None,
    records_to: int | None = None,
    progress: Progress = SILENT,
) -> Comparison:
    settings, quiet = settings or Settings(), progress.muted()
    with one_blas_thread():
        data = read_dataset(pipes, breaks, network_fields, break_fields, records_from, records_to, progress=progress)
        data, _, cautions = ready_to_learn(data, settings, progress)
        if (cut := backtest_cut(data, SIMPLE)) is None:
            raise InputError(
                f"A comparison needs at least two years of records, with {MIN_EARLIER_BREAKS} breaks in the earlier "
                f"and {MIN_LATER_BREAKS} in the later years. The records cover {data.records}."
            )
        default = method_for("boosted", len(data.life))
        earlier = Groundwork.of(data.until(cut), settings.seed, quiet)

        def backtest(method: str) -> Backtest | None:
            if backtest_cut(data, method) is None:
                return None
            return score(earlier.fit(default if method == "boosted" else method, quiet)[1], data, quiet)

        tested = in_threads(backtest, METHODS, progress.part(0.05, 0.4, "Backtesting each method"))
        table = paper_table(data.watched(), [trait.name for trait in data.traits], settings.seed, _PROTOCOL_BREAKS)
        held = in_threads(
            lambda method: hold_out(table, method, settings.seed, quiet),
            CLASSIFIERS,
            progress.part(0.4, 1, "Following the published protocol"),
        )
    backtests = {method: found for method, found in zip(METHODS, tested, strict=True) if found}
    holdouts = dict(zip(CLASSIFIERS, held, strict=True))
    rows = {method: backtests[method].figures if method in backtests else {} for method in METHODS}
    rows |= {method: rows[method] | found.figures for method, found in holdouts.items()}
    rows |= {name: ranking.figures for name, ranking in backtests["boosted"].rules.items()}
    frame = pd.DataFrame(
        [{"method": name} | figures for name, figures in rows.items()],
        columns=[field.name for field in FAILURE_COMPARISON],
    )
    if default == SIMPLE:
        cautions.append(
            f"With {len(data.life)} breaks, boosted stands for the simpler model that it falls back on. "
            f"Under {MIN_BREAKS_TO_CLASSIFY} breaks, a forecast with any of the classifiers falls back on it too."
        )
    return Comparison(data, backtests, holdouts, frame, [*cautions, *data_cautions(data)])


def hold_out(table: PaperTable, method: str, seed: int, progress: Progress) -> Holdout:
    # Dealt in turn within each class, so that every part has its share of breaks.
    turn = np.empty(len(table.broke), dtype=int)
    turn[np.lexsort((np.random.default_rng(seed).random(len(turn)), table.broke))] = np.arange(len(turn))

    def tested(parts: int, part: int) -> tuple[Classifier, PaperTable, Floats, Floats]:
        classifier = Classifier.fit(table.take(np.flatnonzero(turn % parts != part)), method, seed, progress)
        test = table.take(np.flatnonzero(turn % parts == part))
        return classifier, test, *classifier.score(test.features)

    wrong = sum(
        ((scores > 0.5) != test.broke).sum() for _, test, scores, _ in (tested(FOLDS, fold) for fold in range(FOLDS))
    )
    classifier, test, scores, moved = tested(2, 0)
    confusion = np.bincount(2 * ~test.broke + (scores <= 0.5), minlength=4).reshape(2, 2)
    false, true = capture_curve(scores, (~test.broke).astype(float), test.broke.astype(float))
    grid, pushes = np.linspace(0, 1, 201) ** 2, np.abs(moved).mean(axis=0)
    figures = {
        "paper_auc": auc(test.broke, scores),
        "paper_acc": confusion.trace() / confusion.sum(),
        "paper_tpr": confusion[0, 0] / max(confusion[0].sum(), 1),
        "paper_fpr": confusion[1, 0] / max(confusion[1].sum(), 1),
        "kfold_err": wrong / len(turn),
    }
    shares = {
        coder.name: float(push / max(pushes.sum(), 1e-12))
        for coder, push in zip(classifier.coders, pushes, strict=True)
    }
    return Holdout(confusion, (np.r_[0, grid], np.r_[0, np.interp(grid, false, true)]), shares, figures)

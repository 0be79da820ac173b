"""The water-main tools' accuracy, on Kitchener and on invented towns."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from ..modelling import failure
from ..modelling.arrays import Ints
from ..modelling.example import invent_town
from ..modelling.example.mains import PREDICTORS, TRUTH_YEARS
from ..modelling.failure.backtest import rank, rule_scores
from ..modelling.fields.failure import METHODS
from ..tools.headless import REAL_DATA, read_frame, run

KITCHENER = REAL_DATA / "kitchener"
CUTS = (2006, 2011, 2016)
TOWN_FIELDS = (
    failure.NetworkFields(
        "pipe_id", "installed", "material", "diameter", predictors=PREDICTORS, rehabilitated="lined", retired="retired"
    ),
    failure.BreakFields("reported", "pipe_id"),
)


def kitchener_inputs() -> dict[str, Any]:
    return {
        "PIPES": str(KITCHENER / "mains_by_street.gpkg"),
        "PIPE_ID": "WATMAINID",
        "INSTALLED": "INSTALLATION_DATE",
        "MATERIAL": "MATERIAL",
        "DIAMETER": "PIPE_SIZE",
        "LENGTH": "Shape__Length",
        "BREAKS": str(KITCHENER / "main_breaks.gpkg"),
        "BREAK_DATE": "INCIDENT_DATE",
        "BREAK_PIPE_ID": "ASSETID",
    }


def _read(path: str, *names: str) -> pd.DataFrame:
    return read_frame(path)[list(names)]


def kitchener_protocol(folder: Path, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """A row per cut, for the tool and for the rules. Breaks are counted here, by id, and not by the tool."""
    inputs, output = kitchener_inputs(), str(folder / "kitchener.gpkg")
    breaks = _read(inputs["BREAKS"], "ASSETID", "INCIDENT_DATE")
    breaks = breaks.assign(INCIDENT_DATE=breaks["INCIDENT_DATE"].str[:10]).drop_duplicates()
    year = breaks["INCIDENT_DATE"].str[:4].astype(int)
    rows: dict[str, list[dict[str, float]]] = {"model": [], "age": [], "past breaks per km": []}
    for cut in CUTS:
        run("predictfailure", inputs | settings | {"RECORDS_FROM": 1997, "RECORDS_TO": cut, "OUTPUT": output})
        pipes = _read(output, "WATMAINID", "INSTALLATION_DATE", "Shape__Length", "fail_rate", "n_fail_5", "n_past")
        pipes["age"] = cut - pd.to_numeric(pipes["INSTALLATION_DATE"].str[:4])
        pipes = pipes[pipes["age"] >= 0]
        later = breaks["ASSETID"][(year > cut) & (year <= cut + 5)].value_counts()
        seen, km = pipes["WATMAINID"].map(later).fillna(0).to_numpy(int), pipes["Shape__Length"].to_numpy() / 1000
        ratio = {"pred_obs": pipes["n_fail_5"].sum() / seen.sum()}
        rows["model"].append(rank(pipes["fail_rate"].to_numpy(float), km, seen).figures | ratio)
        rows["age"].append(rank(pipes["age"].to_numpy(), km, seen).figures)
        rows["past breaks per km"].append(
            rank((pipes["n_past"] / km + pipes["age"] * 1e-6).to_numpy(), km, seen).figures
        )
    return {name: pd.DataFrame(found, index=CUTS).drop(columns="auc") for name, found in rows.items()}


def matched_by_location(folder: Path) -> tuple[int, int]:
    """Of the breaks on the mains whose real lines are known, how many find their main without its id."""
    lines, linked = str(KITCHENER / "mains_true_lines.gpkg"), str(folder / "linked.gpkg")
    outputs = {"OUTPUT": "memory:", "OUTPUT_BREAKS": linked}
    run("predictfailure", kitchener_inputs() | {"PIPES": lines, "BREAK_PIPE_ID": None} | outputs)
    links = _read(linked, "ASSETID", "link_pipe")
    links = links[links["ASSETID"].isin(_read(lines, "WATMAINID")["WATMAINID"])]
    return int((links["ASSETID"] == pd.to_numeric(links["link_pipe"])).sum()), len(links)


def halved(mains: pd.DataFrame, breaks: pd.DataFrame, rows: Ints, suffix: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An invented town with some mains cut in two. The second halves come last, and breaks find theirs by place."""
    ends = shapely.get_coordinates(mains["geometry"].to_numpy()[rows]).reshape(-1, 2, 2)
    first, second = (shapely.linestrings(np.stack([ends[:, end], ends.mean(axis=1)], axis=1)) for end in (0, 1))
    ids, cut = mains["pipe_id"][rows], mains.copy()
    cut.loc[rows, "geometry"] = first
    cut = pd.concat([cut, mains.loc[rows].assign(geometry=second, pipe_id=ids + suffix)])
    return cut, breaks.assign(pipe_id=breaks["pipe_id"].mask(breaks["pipe_id"].isin(ids)))


def _split_ratios() -> pd.Series:
    """The 100 worst mains and 200 others get new ids for their halves, and the model is trained again."""
    town = invent_town(8000, 100, 2026)
    before = failure.predict(town.mains, town.breaks, *TOWN_FIELDS).table["n_fail_5"].dropna().sort_values()
    rows = np.r_[before.index[-100:], before.iloc[:-100].sample(200, random_state=0).index]
    after = failure.predict(*halved(town.mains, town.breaks, rows, "b"), *TOWN_FIELDS).table["n_fail_5"].to_numpy()
    return (after[rows] + after[len(town.mains) :]) / before[rows]


def accuracy(folder: Path) -> None:
    pd.set_option("display.width", 160, "display.max_columns", 20, "display.precision", 4)
    towns = []
    for seed in range(100, 120):
        town = invent_town(5000, seed, 2026)
        forecast = failure.predict(town.mains, town.breaks, *TOWN_FIELDS).forecast
        seen, due = (
            town.main_truth[f"breaks_{TRUTH_YEARS}"].to_numpy()[forecast.rows],
            forecast.expected_breaks(TRUTH_YEARS),
        )
        scores = {"model": due[:, 0] / forecast.km} | rule_scores(forecast)
        towns += [{"ranking": name} | rank(score, forecast.km, seen).figures for name, score in scores.items()]
        towns[-3]["pred_obs"] = due.sum() / seen.sum()
    print(
        "Twenty invented towns, on their true next five years\n",
        pd.DataFrame(towns).drop(columns="auc").groupby("ranking").mean(),
    )
    if not KITCHENER.is_dir():
        print("The Kitchener data is not beside the checkout.")
        return
    results = kitchener_protocol(folder, {})
    print("\nKitchener, default settings\n", pd.concat(results))
    means = {name: found.mean() for name, found in results.items()}
    means |= {f"model, SEED={seed}": kitchener_protocol(folder, {"SEED": seed})["model"].mean() for seed in (1, 2, 3)}
    means |= {method: kitchener_protocol(folder, {"METHOD": method})["model"].mean() for method in METHODS[1:]}
    print("\nKitchener, mean of the three\n", pd.DataFrame(means).T)
    compared = run("comparefailuremodels", kitchener_inputs() | {"OUTPUT": str(folder / "compared.gpkg")})["OUTPUT"]
    print(
        "\nKitchener, the published protocol\n",
        _read(compared, "method", "paper_auc", "paper_acc", "kfold_err").dropna(),
    )
    print(
        "\nExpected breaks of 300 mains cut in two, over those of the whole mains\n",
        _split_ratios().quantile([0.05, 0.5, 0.95]),
    )
    print("\nMatched by location: {} of {}".format(*matched_by_location(folder)))

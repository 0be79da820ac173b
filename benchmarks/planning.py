"""The planning tools against simple rules, on the real data."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..modelling import planning
from ..modelling.columns import Table, read_dates
from ..modelling.ranking import capture_curve
from ..tools.headless import REAL_DATA, read_frame, run
from . import germany
from .mains import kitchener_inputs

PLAN_YEAR, SCORED_YEARS = 2017, 5


def german_finds(pipes: pd.DataFrame, held_out: pd.DataFrame) -> dict[str, float]:
    """The poor km in a tenth of the length: by our programme, oldest first, and at random."""
    km, poor = pipes["pipe_length"] / 1000, germany.conditions(pipes) == 2
    plan = planning.plan_inspections(pipes.join(held_out), km.sum() / 10, length="pipe_length")
    spent, found = capture_curve(pipes[germany.AGE].to_numpy(), km.to_numpy(), (km * poor).to_numpy())
    total = float(km[poor].sum())
    ours = float(km[poor & plan.table["insp_year"].notna()].sum())
    return {"programme": ours, "oldest first": total * float(np.interp(0.1, spent, found)), "random": total / 10}


def kitchener_breaks(folder: Path, share_a_year: float) -> dict[str, float]:
    """The later breaks on the mains that five years' money renews, at one price per metre."""
    inputs, model = kitchener_inputs(), str(folder / "kitchener.pipemodel")
    outputs = {"OUTPUT_MODEL": model, "OUTPUT": str(folder / "forecast.gpkg")}
    run("predictfailure", inputs | outputs | {"RECORDS_TO": PLAN_YEAR - 1})
    mains, breaks = read_frame(inputs["PIPES"]), read_frame(inputs["BREAKS"])
    metres = mains[inputs["LENGTH"]]
    plan = {name: inputs[name] for name in ("PIPES", "BREAKS")} | {"MODEL": model, "COST": inputs["LENGTH"]}
    plan |= {"BUDGETS": round(share_a_year * metres.sum()), "YEARS": SCORED_YEARS, "START_YEAR": PLAN_YEAR}
    renewed = read_frame(run("planrenewals", plan | {"OUTPUT": str(folder / "plan.gpkg")})["OUTPUT"])[
        "renew_year"
    ].notna()

    days = pd.to_datetime(breaks[inputs["BREAK_DATE"]].str[:10].str.replace("/", "-"))
    later = pd.DataFrame({"id": breaks[inputs["BREAK_PIPE_ID"]], "day": days})[days.dt.year.between(PLAN_YEAR, 2021)]
    counts = mains[inputs["PIPE_ID"]].map(later.drop_duplicates()["id"].value_counts()).fillna(0).to_numpy(dtype=float)
    laid = read_dates(Table(mains, "mains").column(inputs["INSTALLED"])).year
    there, chosen = laid < PLAN_YEAR, renewed.to_numpy()
    spent, found = capture_curve(-laid[there], metres.to_numpy()[there], counts[there])
    oldest = np.interp(metres[chosen].sum() / metres[there].sum(), spent, found) * counts[there].sum()
    return {"plan": float(counts[chosen].sum()), "oldest first": float(oldest)}


def accuracy(folder: Path) -> None:
    pipes = read_frame(REAL_DATA / "germany" / "pipes.gpkg")
    finds = german_finds(pipes, germany.held_out(pipes, germany.by_pipe_id(pipes)))
    print("Germany, poor km in a tenth of the length:", {name: round(km, 2) for name, km in finds.items()})
    for share in (0.005, 0.01, 0.02):
        print(f"Kitchener, {share:.1%} of the length a year, later breaks:", kitchener_breaks(folder, share))

"""How the town's users draw water: in single uses, at the hours that their own habits favour."""

import numpy as np

from ..arrays import Floats, Texts

KINDS = {"household": 0.84, "office": 0.06, "shop": 0.06, "industry": 0.04}
_HOURS = np.arange(24) + 0.5


def invent_use(kind: Texts, start: np.datetime64, hours: int, rng: np.random.Generator) -> Floats:
    """Litres in each of `hours` hours from `start`, with a row for each user of a `kind`."""
    habits = {"household": _household, "office": _office, "shop": _shop, "industry": _industry}
    weeks, sizes, bases = zip(*(habits[name](rng) for name in kind), strict=True)
    # 1 January 1970 was a Thursday.
    clock = start.astype("datetime64[h]").astype(np.int64) + np.arange(hours) + 72
    size = np.array(sizes)[:, None]
    day = clock // 24 - clock[0] // 24
    busy = rng.gamma(25, 1 / 25, (len(kind), day[-1] + 1))[:, day] * (1 + 0.1 * np.sin(clock / 8766 * 2 * np.pi))
    uses = rng.poisson(np.array(weeks).reshape(-1, 168)[:, clock % 168] * busy / size)
    return rng.gamma(2.0 * uses, size / 2) + np.array(bases)[:, None] * rng.uniform(0.95, 1.05, uses.shape)


def _peak(hour: float, width: float) -> Floats:
    return np.exp(-0.5 * (((_HOURS - hour + 12) % 24 - 12) / width) ** 2)


def _open(opens: float, closes: float) -> Floats:
    return np.clip(_HOURS + 0.5 - opens, 0, 1) * np.clip(closes - _HOURS + 0.5, 0, 1)


# Each gives a week of litres an hour, the litres of a single use, and the flow that never stops.
def _household(rng: np.random.Generator) -> tuple[Floats, float, float]:
    rises, dines, at_home = rng.normal(7.3, 0.6), rng.normal(19.8, 0.8), rng.uniform(0.1, 0.4)
    evening = rng.uniform(0.6, 1.2) * _peak(dines, 1.7) + 0.005
    weekday = _peak(rises, 1.0) + at_home * _open(rises, 22.5) + evening
    weekend = 0.9 * _peak(rises + rng.uniform(1.2, 2.4), 1.5) + 0.4 * _open(rises + 2, 23) + evening
    week = np.array([weekday] * 5 + [weekend] * 2)
    return week / week.sum() * 7 * rng.lognormal(np.log(320), 0.4), 9.0, 0.0


def _office(rng: np.random.Generator) -> tuple[Floats, float, float]:
    opens = rng.normal(8, 0.4)
    day = _open(opens, opens + rng.normal(9.7, 0.4)) * (1 + 0.5 * _peak(12.7, 1.0)) + 0.003
    week = np.array([day] * 4 + [day * rng.uniform(0.7, 1)] + [day * rng.uniform(0, 0.06)] * 2)
    return week / week.sum() * 7 * rng.lognormal(np.log(700), 0.5), 7.0, 0.0


def _shop(rng: np.random.Generator) -> tuple[Floats, float, float]:
    day = _open(rng.normal(9.5, 0.4), rng.normal(19.7, 0.4)) * (1 + 0.4 * _peak(18, 1.5)) + 0.003
    week = np.array([day] * 5 + [day * rng.uniform(1.1, 1.4), day * 0.01])
    return week / week.sum() * 7 * rng.lognormal(np.log(400), 0.4), 5.0, 0.0


def _industry(rng: np.random.Generator) -> tuple[Floats, float, float]:
    day = _open(rng.normal(5.7, 0.3), rng.normal(22, 0.3))
    week = np.array([day] * 5 + [day * rng.uniform(0, 0.12), day * 0])
    litres = rng.lognormal(np.log(9000), 0.5)
    return week / week.sum() * 7 * litres, litres / 250, litres / 24 * rng.uniform(0.05, 0.3)

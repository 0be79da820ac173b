"""The town's plan: districts built in waves around an old centre, each with its own street grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..arrays import Floats, Ints, Texts
from ..progress import Progress

PIPES_PER_HECTARE = 3.6
PIPE_LENGTH = 46.0
# Each wave of building: the share of the town complete at its end, and how many years ago it ran.
WAVES = [(0.12, 125, 100), (0.27, 100, 88), (0.55, 76, 52), (0.8, 50, 30), (1.0, 30, 3)]
_NAME_STARTS = ["Mill", "Oak", "Stone", "Ash", "Fox", "Elm", "Hazel", "Moor", "Thorn", "Birch", "Fern", "Marsh"]
_NAME_ENDS = ["field", "gate", "brook", "side", "wood", "ford", "hill"]
MAX_NAMED_DISTRICTS = 24


@dataclass(frozen=True)
class Plan:
    """`runs` has one row per stretch between manholes: its ends, street, district, road class and age."""

    runs: pd.DataFrame
    districts: pd.DataFrame


def smooth_field(points: Floats, wavelength: float, rng: np.random.Generator) -> Floats:
    """A random surface with a variance of about 1, at the given points."""
    waves = 12
    total = np.zeros(len(points))
    for direction, phase in zip(rng.normal(size=(waves, 2)), rng.uniform(0, 2 * np.pi, waves), strict=True):
        total += np.cos(points @ direction * (2 * np.pi / wavelength) + phase)
    return total * np.sqrt(2 / waves)


def materials_of(age: Floats | Ints, draw: Floats, eras: dict[int, dict[str, float]]) -> Texts:
    """`eras` has the materials in use since so many years ago, with their shares; `draw` is from 0 to 1."""
    material = np.empty(len(age), dtype=object)
    for since, shares in eras.items():
        material[age <= since] = np.array(list(shares))[
            np.searchsorted(np.cumsum(list(shares.values()))[:-1], draw[age <= since])
        ]
    return material


def lay_out(size: int, rng: np.random.Generator, progress: Progress) -> Plan:
    radius = np.sqrt(size / PIPES_PER_HECTARE * 1e4 / np.pi)
    spacing = float(np.clip(radius / 2.2, 330, 1300))
    cells = _cells(1.25 * radius + spacing, spacing, rng)
    centres = shapely.get_coordinates(shapely.centroid(cells))
    remoteness = np.hypot(*centres.T) * np.exp(0.16 * smooth_field(centres, 3 * radius, rng))
    order = np.argsort(remoteness)

    borders = _segments(shapely.boundary(cells[order]))
    seen: set[tuple[float, ...]] = set()
    parts, laid, streets = [], 0, 0
    for quarter, cell in enumerate(cells[order]):
        progress.update(laid / size)
        new = [ends for ends in borders[quarter] if _key(ends) not in seen]
        seen.update(map(_key, new))
        runs = _quarter(cell, np.reshape(new, (-1, 4)), rng).assign(quarter=quarter)
        runs["street"] += streets
        streets = runs["street"].max() + 1
        parts.append(runs)
        laid += len(runs)
        if laid >= size:
            break
    # The last quarter is still being built, from the side that faces the town.
    parts[-1] = parts[-1].iloc[np.argsort(np.hypot(parts[-1]["x0"], parts[-1]["y0"]).to_numpy())]
    runs = pd.concat(parts, ignore_index=True).iloc[:size].copy()
    quarter_of_run = runs["quarter"].to_numpy()

    built = (np.arange(len(parts)) + 0.3) / len(parts)
    wave = np.searchsorted([share for share, _, _ in WAVES], built)
    ages = np.array([rng.uniform(WAVES[index][2], WAVES[index][1]) for index in wave])
    runs["age"] = (ages[quarter_of_run] + rng.normal(0, 4, streets)[runs["street"]]).round().clip(min=1)

    used = cells[order][: len(parts)]
    seats = centres[order][np.linspace(0, len(parts) - 1, min(len(parts), MAX_NAMED_DISTRICTS)).astype(int)]
    district = np.linalg.norm(centres[order][: len(parts), None] - seats, axis=2).argmin(axis=1)
    names = np.array(["Old Town", *rng.permutation([a + b for a in _NAME_STARTS for b in _NAME_ENDS])], dtype=object)
    runs["district"] = names[district][quarter_of_run]
    outlines = [shapely.union_all(used[district == index]) for index in range(len(seats))]

    for end in (["x0", "y0"], ["x1", "y1"]):
        runs[end] = _bend(runs[end].to_numpy())
    bent = shapely.transform(shapely.segmentize(outlines, PIPE_LENGTH), _bend)
    shapes = [shapely.multipolygons(shapely.get_parts(outline)) for outline in bent]
    return Plan(runs, pd.DataFrame({"district": names[: len(seats)], "geometry": shapes}))


def _cells(radius: float, spacing: float, rng: np.random.Generator) -> Floats:
    reach = int(radius / spacing) + 3
    column, row = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    seeds = np.c_[column + row % 2 / 2, row * 0.87] * spacing + rng.normal(0, 0.16 * spacing, (len(row), 2))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    return np.asarray(cells[shapely.hausdorff_distance(cells, shapely.Point(0, 0)) < radius + spacing])


def _segments(lines: Floats) -> list[Floats]:
    return [np.c_[points[:-1], points[1:]] for points in map(shapely.get_coordinates, lines)]


def _key(ends: Floats) -> tuple[float, ...]:
    return tuple((ends[:2] + ends[2:]).round(1))


def _quarter(cell: shapely.Polygon, main_roads: Floats, rng: np.random.Generator) -> pd.DataFrame:
    """A turned street grid cut to the cell, and the main roads around it, as runs between manholes."""
    angle, block = rng.uniform(0, np.pi), np.array([rng.uniform(120, 190), rng.uniform(70, 100)])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    reach = (shapely.minimum_bounding_radius(cell) / block).astype(int) + 2
    corners = np.mgrid[-reach[0] : reach[0], -reach[1] : reach[1]].reshape(2, -1).T
    starts, ends = np.r_[corners, corners], np.r_[corners + np.array([1, 0]), corners + np.array([0, 1])]
    # A street is named, and built, a few blocks at a time.
    along, across = corners.T
    street = np.r_[across * 1000 + along // 2, 500_000 + along * 1000 + across // 3]
    sides = np.stack([starts, ends], axis=1) * block @ turn + shapely.get_coordinates(cell.centroid)
    clipped = shapely.intersection(shapely.linestrings(sides), cell)
    kept = (shapely.length(clipped) > 18) & (rng.random(len(clipped)) > np.repeat([0.07, 0.25], len(corners)))

    blocks = np.r_[main_roads, shapely.get_coordinates(clipped[kept]).reshape(-1, 4)]
    street = pd.factorize(np.r_[1_000_000 + np.arange(len(main_roads)), street[kept]])[0]
    start, span = blocks[:, :2], blocks[:, 2:] - blocks[:, :2]
    pieces = np.maximum(np.hypot(*span.T) / (PIPE_LENGTH * rng.uniform(0.7, 1.3, len(blocks))), 1).round().astype(int)
    owner = np.repeat(np.arange(len(blocks)), pieces)
    place = np.arange(len(owner)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    begin = (place + (place > 0) * rng.uniform(-0.25, 0.25, len(owner))) / pieces[owner]
    finish = np.where(place + 1 == pieces[owner], 1.0, np.roll(begin, -1))
    points = np.hstack([start[owner] + span[owner] * share[:, None] for share in (begin, finish)])
    runs = pd.DataFrame(points, columns=["x0", "y0", "x1", "y1"])
    return runs.assign(street=street[owner], main_road=owner < len(main_roads))


def _bend(points: Floats) -> Floats:
    """Real streets follow the land."""
    x, y = points.T
    return np.asarray(np.c_[x + 38 * np.sin(y / 210) + 70 * np.sin(y / 640 + 1), y + 34 * np.sin(x / 250 + 2)])

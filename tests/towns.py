"""Invented towns and the models trained on them, made once and never changed."""

from functools import cache

from pipe_outlook.benchmarks.sewers import TOWN_INSPECTIONS, TOWN_NETWORK
from pipe_outlook.modelling.example import invent_town
from pipe_outlook.modelling.example.sewers import CLASSES
from pipe_outlook.modelling.sewer import Settings, train

YEAR = 2026
METHODS = ["boosted", "forest", "gompitz"]


@cache
def town(size=2000, seed=0):
    return invent_town(size, seed, YEAR)


def train_on(pipes=None, inspections=None, classes=CLASSES, network=TOWN_NETWORK, fields=TOWN_INSPECTIONS, **settings):
    pipes = town().sewers if pipes is None else pipes
    inspections = town().inspections if inspections is None else inspections
    return train(pipes, inspections, network, fields, classes, Settings(**{"trees": 25} | settings))


@cache
def trained(method="boosted", classes=CLASSES):
    return train_on(classes=classes, method=method)

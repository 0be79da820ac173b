"""A colour for each profile, the same on the map as in the report. Red and black are kept for the alerts."""

_PROFILES = [
    *("#56b4e9", "#e69f00", "#009e73", "#8e63b8", "#0a5a96", "#cc79a7", "#8c6d31", "#b5cf3f", "#17becf", "#f3d23c"),
    *("#7f8fd6", "#5a7d2a", "#f2a98a", "#5d3a7a", "#8fd1b5", "#b0894f", "#33707a", "#e3b5e0", "#7a4b4b", "#b9c7d6"),
]


def profile_colour(number: int) -> str:
    return _PROFILES[(number - 1) % len(_PROFILES)]

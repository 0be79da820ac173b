"""Colours shared by charts and maps. They stay apart under red-green colour blindness."""

BLUE, YELLOW, RED, GREY, GRID, INK = "#3f8fc5", "#f0b429", "#b2182b", "#9aa3ab", "#e4e8eb", "#26323c"
SERIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
_BETWEEN = {
    2: [],
    3: [YELLOW],
    4: [YELLOW, "#e6701c"],
    5: ["#9fcbe3", YELLOW, "#e6701c"],
    6: ["#9fcbe3", "#f3d96b", "#f0a429", "#df5f1a"],
}


def best_to_worst(count: int) -> list[str]:
    return [BLUE, *_BETWEEN[count], RED]

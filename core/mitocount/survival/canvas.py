"""What the study's figures share."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's.
COLOURS = ("#0072b2", "#e69f00", "#b2182b", "#009e73", "#cc79a7", "#56b4e9")


def label(name: str) -> str:
    return textwrap.fill("".join(c if c.isprintable() else " " for c in name), 45)


def canvas(width: float, height: float, **labels: Any) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    return figure, figure.add_axes((0, 0, 1, 1), **labels)

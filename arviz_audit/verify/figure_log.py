"""The records that each version under test writes about its figures, one JSON line for each."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from arviz_audit.rerun.event_log import Located


class Moments(NamedTuple):
    """Identifies a set of draws, in any order or shape."""

    size: float
    mean: float
    sd: float


class Sample(Struct, frozen=True):
    """The draws of one variable or element that an ArviZ plot was given."""

    name: str
    group: str
    moments: Moments
    parts: list[Moments]  # of each chain; of each draw if `is_replicated`
    is_required: bool = False  # whether the ported figure must show it
    forms: tuple[str, ...] = ()  # the fields of `Figure` that must have it if the old figure's do
    is_replicated: bool = False  # a predictive check shows a random subset of `parts`
    allows_subsample: bool = False


class Plot(Located, frozen=True):
    """The content of one call of an ArviZ 0.x plot."""

    function: str
    samples: list[Sample]
    labels: list[str]
    estimates: list[tuple[str, float, float]]  # the statistic, its value and an absolute tolerance
    references: list[tuple[str, float]]  # the parameter, such as `rope`, and one of its values
    printed_texts: list[tuple[str, str]]  # the kind of text, and the text
    bands: list[tuple[float, float]]  # alternatives for the lowest and highest y of its band


class Panel(Struct, frozen=True):
    """The coordinates of the markers, straight lines and spans on one Axes."""

    x: list[float]
    y: list[float]


class Figure(Located, frozen=True):
    png: str
    texts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # tick labels, and titles or axis labels that may have been replaced
    panels: tuple[Panel, ...] = ()
    bands: tuple[tuple[float, float], ...] = ()
    density: tuple[Moments, ...] = ()  # draws shown as a density, a histogram or an ECDF
    points: tuple[Moments, ...] = ()  # draws shown one by one
    selected: tuple[Moments, ...] = ()  # draws that were selected for the figure, to be shown in any form
    variables: tuple[Sample, ...] = ()  # given to plots of ArviZ 1
    plots: tuple[Plot, ...] = ()


class PlotElement(Located, frozen=True):
    """The arguments that user code passed to a drawing method of matplotlib's Axes."""

    method: str
    numbers: list[float]
    text: str
    data_summary: str
    is_on_forest: bool = False
    # On an Axes with rows: each point's y as a row index from the top, and the other numbers in that order.
    row_indices: tuple[float, ...] = ()
    row_numbers: tuple[float, ...] = ()


class _Record(Struct):
    figure: Figure | None = None
    element: PlotElement | None = None


class FigureLog(NamedTuple):
    figures: list[Figure]
    elements: list[PlotElement]


def read_figure_log(path: Path) -> FigureLog:
    # The file is missing if the kernel did not start. Its last line is empty, or truncated by a crash.
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    records = list(map(msgspec.json.Decoder(_Record).decode, lines))
    return FigureLog(
        [record.figure for record in records if record.figure],
        [record.element for record in records if record.element],
    )

"""Run each program in directory `sys.argv[1]`, and print its recorded values and plot elements as JSON."""

import json
import os
import re
import sys
import traceback
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.collections import LineCollection, PathCollection, PolyCollection

# ArviZ 1 rounds or defines the other summary columns differently, so they are not compared.
COMPARED_COLUMN_PATTERN = re.compile(r"mean|sd|median|mad|(?:hdi|eti).*")


def to_json_value(value):
    if isinstance(value, xr.DataTree | xr.Dataset):
        return {name: to_json_value(item) for name, item in sorted(value.data_vars.items())}
    if isinstance(value, pd.DataFrame) and "mean" in value:
        columns = [name for name in value.columns if COMPARED_COLUMN_PATTERN.fullmatch(name)]
        return {str(name): to_json_value(row) for name, row in value[columns].iterrows()}
    if isinstance(value, dict):
        return {key: to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(to_json_value, value))
    return np.asarray(value).tolist()


def is_visible(artist):
    return artist.get_visible() and artist.get_alpha() != 0


def get_polylines(axes):
    lines = [line.get_xydata() for line in axes.lines if is_visible(line) and line.get_linestyle() != "None"]
    collections = [collection for collection in axes.collections if isinstance(collection, LineCollection)]
    return list(
        filter(len, lines + [segment for collection in collections for segment in collection.get_segments()])
    )


def extract_plot_elements(axes):
    segments = [polyline for polyline in get_polylines(axes) if len(polyline) == 2]
    widest_by_y = {}
    for (left, y), (right, other_y) in sorted(segments, key=lambda polyline: np.ptp(polyline[:, 0])):
        if y == other_y and (left, right) != (0, 1):
            widest_by_y[y] = [left, right]
    point_sets = [
        point_set.get_offsets() for point_set in axes.collections if isinstance(point_set, PathCollection)
    ]
    point_sets += [line.get_xydata() for line in axes.lines if line.get_marker() == "o"]
    legends = filter(None, [axes.get_legend(), *axes.figure.legends])
    texts = " ".join(text.get_text() for text in axes.texts)
    return {
        "curves": [polyline.tolist() for polyline in get_polylines(axes) if len(polyline) > 20],
        "intervals": list(widest_by_y.values()),
        "verticals": [polyline[0, 0] for polyline in segments if polyline[0, 0] == polyline[1, 0]],
        "horizontals": [
            round(polyline[0, 1], 12) for polyline in segments if polyline[0, 1] == polyline[1, 1]
        ],
        "markers": [x for point_set in point_sets for x, _ in point_set.tolist()],
        "points": [np.round(point, 6).tolist() for point_set in point_sets for point in point_set.tolist()],
        "paths": [
            [line.get_xydata().round(6).tolist(), line.get_color(), line.get_alpha()]
            for line in axes.lines
            if 2 < len(line.get_xydata()) <= 20 and isinstance(line.get_color(), str)
        ],
        "bands": [
            [band.get_paths()[0].vertices.tolist(), band.get_facecolor().round(2).tolist()]
            for band in axes.collections
            if isinstance(band, PolyCollection) and is_visible(band)
        ],
        "band_ends": [
            np.quantile(band.get_paths()[0].vertices, [0, 1], axis=0).round(9).tolist()
            for band in axes.collections
            if isinstance(band, PolyCollection)
        ],
        "bars": [
            np.round([bar.get_x(), bar.get_y(), bar.get_width(), bar.get_height()], 9).tolist()
            for bar in axes.patches
            if hasattr(bar, "get_x")
        ],
        "legends": [text.get_text() for legend in legends for text in legend.get_texts()],
        "titles": list(filter(None, [axes.get_title()])),
        "xlabels": list(filter(None, [axes.get_xlabel()])),
        "shares": re.findall(r"[\d.]+% in ROPE", texts),
        "means": [round(float(a or b), 1) for a, b in re.findall(r"mean=(-?[\d.]+)|(-?[\d.]+) mean", texts)],
        "size": [axes.figure.get_size_inches().tolist()],
    }


def run_program(path):
    import arviz

    recorded, result = [], {}
    try:
        with arviz.rc_context(), mpl.rc_context(), redirect_stdout(sys.stderr):
            exec(
                compile(path.read_text(), path.name, "exec"),
                {"record": lambda *values: recorded.append(to_json_value(values))},
            )
        for number in plt.get_fignums():
            for axes in plt.figure(number).axes:
                for kind, elements in extract_plot_elements(axes).items():
                    result.setdefault(kind, []).extend(elements)
    except Exception:
        result["error"] = traceback.format_exc(limit=-3)
    plt.close("all")
    return result | {"numbers": recorded}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mpl.use("agg")
    os.chdir(sys.argv[1])
    print(json.dumps({path.stem: run_program(path) for path in sorted(Path().glob("*.py"))}))

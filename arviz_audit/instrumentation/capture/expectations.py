"""Describe the content of an ArviZ 0.x plot, which the ported figure is expected to have too."""

from __future__ import annotations

import numbers
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..intervals.call_parameters import Arguments
from .artists import get_visible_strings, read_bands
from .samples import compute_moments, describe_variables

# For each plot of draws, the forms in which it may show them. A forest plot is compared by its intervals.
DENSITY, POINTS = "density", "points"
SAMPLE_FORMS = {
    **dict.fromkeys(("plot_trace", "plot_pair"), (DENSITY, POINTS)),
    **dict.fromkeys(("plot_posterior", "plot_ppc", "plot_dist_comparison"), (DENSITY,)),
    **dict.fromkeys(("plot_kde", "plot_dist"), (DENSITY,)),
    **dict.fromkeys(("plot_bpv", "plot_rank", "plot_autocorr", "plot_parallel"), ()),
    **dict.fromkeys(("plot_density", "plot_violin", "plot_dot", "plot_ecdf"), ()),
}
PREDICTIVE_CHECKS = ("plot_ppc", "plot_bpv")
REFERENCE_PARAMETERS = ("ref_val", "rope", "lines", "reference_values")
LABEL_PARAMETERS = ("label", "model_names", "data_labels")
UNNAMED_VARIABLE = "x"
PRINTED_TEXTS = {
    "bound": re.compile(r"(?: -?\d\S*|-?\d\S* )"),  # `plot_posterior` pads these, and no other number
    "share": re.compile(r"[\d.]+% (?:<.*< [\d.]+%|in ROPE)"),
    "level": re.compile(r"[\d.]+% HDI"),
    "statistic": re.compile(r"(?s)The BF_10 is.*|bpv=.*"),
}
ELPD_TOLERANCE = 2e-3  # relative; ArviZ 1 smooths the importance weights differently


class PlotCall:
    """One call of an ArviZ plot, with the arguments and results of its internal functions."""

    def __init__(self, name: str, arguments: Arguments) -> None:
        self.name, self.arguments = name, arguments
        self.axes: dict[Any, set[Any]] = {}  # each Axes drawn on, with the texts that it had before
        self.samples: list[dict[str, Any]] = []
        self.labels: dict[str, None] = {}
        self.estimates: dict[tuple[str, float], None] = {}
        self.hdi: Any = None

    def add_selection(self, data: Any, variable_names: Any, items: list[Any]) -> None:
        """Record the `items` that `xarray_var_iter` selected from `data`."""
        if self.name in ("plot_pair", "plot_parallel") and list(variable_names or ()) == ["diverging"]:
            return  # this flag only selects which draws are highlighted
        labeller = self.arguments.get("labeller")
        for name, selection, _, values in items:
            labels = [labeller.var_name_to_str(name) if labeller else name, *selection.values()]
            self.labels.update((label, None) for label in labels if isinstance(label, str))
            if self.name == "plot_forest" and self.arguments["kind"] == "forestplot":
                self.estimates["median", float(sys.modules["numpy"].median(values + 0))] = None
        is_predictive_check = self.name in PREDICTIVE_CHECKS
        group = self.arguments.get("group", "posterior" if self.name != "plot_dist_comparison" else "")
        if is_predictive_check:
            group = f"{group}_predictive" if "draw" in data.dims else "observed_data"
        for sample in describe_variables(data, variable_names, is_predictive_check):
            self._add_sample({**sample, "group": group})

    def _add_sample(self, sample: dict[str, Any]) -> None:
        is_observed = sample["group"] == "observed_data"
        is_hidden = is_observed and self.name == "plot_ppc" and not self._is_observed_data_shown()
        is_joint = self.arguments.get("values2") is not None
        self.samples.append(
            {
                **sample,
                "is_required": self.name in SAMPLE_FORMS and not is_hidden,
                "forms": SAMPLE_FORMS.get(self.name, ()),
                "is_replicated": self.name in PREDICTIVE_CHECKS and not is_observed,
                "allows_subsample": is_joint or self.name == "plot_dist_comparison",
            }
        )

    def _is_observed_data_shown(self) -> bool:
        observed = self.arguments.get("observed")
        return bool(self.arguments.get("group") == "posterior" if observed is None else observed)

    def build_expectation(self) -> dict[str, Any]:
        for parameter in ("values", "values2"):
            if (values := self.arguments.get(parameter)) is not None:
                name = str(getattr(values, "name", None) or "")
                moments = compute_moments(sys.modules["numpy"].asarray(values))
                self._add_sample({"name": name, "group": "", "moments": moments, "parts": []})
        return {
            "function": self.name,
            "samples": self.samples,
            "labels": [label for label in self._iterate_labels() if label != UNNAMED_VARIABLE],
            "estimates": list(self._iterate_estimates()),
            "references": [
                [parameter, value]
                for parameter in REFERENCE_PARAMETERS
                for value in _iterate_reference_values(self.arguments.get(parameter), parameter)
            ],
            "printed_texts": [
                [kind, text]
                for text in self._get_new_texts()
                for kind, pattern in PRINTED_TEXTS.items()
                if pattern.fullmatch(text)
            ],
            "bands": self._get_band_extents(),
        }

    def _iterate_labels(self) -> Iterator[str]:
        yield from self.labels
        options = {**(self.arguments.get("plot_kwargs") or {}), **(self.arguments.get("fill_kwargs") or {})}
        for labels in (options.get("label"), *map(self.arguments.get, LABEL_PARAMETERS)):
            if labels is not None:
                yield from map(str, sys.modules["numpy"].ravel(labels))
        if self.name == "plot_compare":
            yield from map(str, self.arguments["comp_df"].index)
        yield from (title for title in ("ess", "r_hat") if self.arguments.get(title))  # forest panel titles

    def _iterate_estimates(self) -> Iterator[list[Any]]:
        """Yield the statistic's name, its value, and the absolute tolerance of its definition."""
        max_sd = max((sample["moments"][2] for sample in self.samples), default=0)
        for name, value in self.estimates:
            if abs(value) < float("inf"):
                yield [name, value, max_sd / 4 if name == "mode" else 0]
        if self.name == "plot_compare":
            table = self.arguments["comp_df"]
            for value in table[table.columns[1]].dropna().tolist():
                yield ["ELPD", value, abs(value) * ELPD_TOLERANCE]

    def _get_new_texts(self) -> list[str]:
        texts = []
        for axes, earlier_artists in self.axes.items():
            legend_texts = axes.get_legend().get_texts() if axes.get_legend() else []
            texts += [
                axes.title,
                *legend_texts,
                *(text for text in axes.texts if text not in earlier_artists),
            ]
        return get_visible_strings(texts)

    def _get_band_extents(self) -> list[list[float]]:
        """Return the extent of `plot_hdi`'s band as drawn and before smoothing. A port may draw either."""
        if self.name != "plot_hdi":
            return []
        numpy = sys.modules["numpy"]
        bounds = self.hdi if self.arguments["hdi_data"] is None else self.arguments["hdi_data"]
        bounds = numpy.asarray(bounds.to_array() if hasattr(bounds, "data_vars") else bounds, float)
        bounds = bounds[numpy.isfinite(bounds)]
        drawn_bands = [band for axes in self.axes for band in read_bands(axes.collections[-1:])]
        return drawn_bands and [*drawn_bands, [float(bounds.min()), float(bounds.max())]]


def _iterate_reference_values(argument: Any, parameter: str) -> Iterator[float]:
    if isinstance(argument, numbers.Real):
        yield from [float(argument)] if abs(float(argument)) < float("inf") else []
    elif isinstance(argument, dict):  # by variable name; or one entry, whose other keys are coordinates
        for item in [argument[parameter]] if parameter in argument else argument.values():
            yield from _iterate_reference_values(item, parameter)
    elif parameter == "lines" and argument is not None:
        for _, _, values in argument:
            yield from _iterate_reference_values(values, "")
    elif hasattr(argument, "__array__"):
        yield from _iterate_reference_values(sys.modules["numpy"].ravel(argument).tolist(), parameter)
    elif isinstance(argument, (list, tuple)):
        for item in argument:
            yield from _iterate_reference_values(item, parameter)

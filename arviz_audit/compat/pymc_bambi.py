# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""What PyMC 5 and Bambi 0.17, which went with ArviZ 0.x, did otherwise."""

from typing import Any

import bambi as bmb
import numpy as np
import pymc as pm
from pytensor.graph import ancestors

from .common import legacy_dataset, legacy_level
from .plot_common import legacy_axes


def legacy_sample_posterior_predictive(
    trace: Any, model: Any = None, var_names: Any = None, **options: Any
) -> Any:
    """Draw afresh what PyMC 5 did, beside ArviZ 0.x.

    That is each variable in `var_names`, and whatever depends on one of
    them, on changed data or coordinates, or on a variable not in the trace.
    """
    model = pm.modelcontext(model)
    has_draws = "posterior_predictive" in getattr(trace, "children", ())
    is_added = options.get("extend_inferencedata")
    if has_draws and is_added and not options.get("predictions"):
        return trace  # which kept the draws that it had
    is_points = isinstance(trace, list) or hasattr(trace, "varnames")
    fitted = trace[0] if is_points else legacy_dataset(trace)
    seen = getattr(trace, "constant_data", {})
    fresh = {model[name] for name in var_names or ()}
    fresh |= {rv for rv in model.basic_RVs if rv.name not in fitted}
    for data in model.data_vars:
        then = seen.get(data.name)
        if not np.array_equal(data.eval(), then):
            fresh.add(data)
    for dim, labels in model.coords.items():
        then = getattr(fitted, "coords", {}).get(dim)
        if not (then is None or labels is None or list(then) == list(labels)):
            fresh.add(model.dim_lengths[dim])
    drawn = [
        variable.name
        for variable in (*model.free_RVs, *model.deterministics)
        if fresh.intersection(ancestors([variable]))
    ]
    if var_names is None:
        shown = [v for v in model.deterministics if v.name not in fitted]
        observed = set(model.observed_RVs)
        shown = [v for v in shown if observed.intersection(ancestors([v]))]
        var_names = [v.name for v in (*model.observed_RVs, *shown)]
    return pm.sample_posterior_predictive(
        trace, model, var_names=var_names, sample_vars=drawn, **options
    )


def legacy_interpret(name: str, model: Any, *args: Any, **options: Any) -> Any:
    """Call `bmb.interpret` with the keywords that it had on ArviZ 0.x."""
    if options.pop("pps", False) and options.get("target", "mean") == "mean":
        term = model.response_term
        options["target"] = term.alias or term.name
    if "comparison_type" in options:
        options["comparison"] = options.pop("comparison_type")
    options["prob"] = legacy_level(options.get("prob"))
    return getattr(bmb.interpret, name)(model, *args, **options)


def legacy_predictions(*args: Any, **options: Any) -> Any:
    """Bambi's `predictions`, as the table that it was on ArviZ 0.x."""
    table = legacy_interpret("predictions", *args, **options).summary
    # The headers named 94% whatever the level.
    ends = [c for c in table if str(c).startswith(("lower_", "upper_"))][-2:]
    names = ["lower_3.0%", "upper_97.0%"]
    return table.rename(columns=dict(zip(ends, names, strict=True)))


def legacy_effect_plot(
    name: str,
    model: Any,
    idata: Any,
    legend: bool = True,
    ax: Any = None,
    fig_kwargs: Any = None,
    subplot_kwargs: Any = None,
    **options: Any,
) -> Any:
    """Draw a table of Bambi's on matplotlib axes, as on ArviZ 0.x."""
    table = legacy_interpret(name, model, idata, **options).summary
    ends = [c for c in table if str(c).startswith(("lower_", "upper_"))][-2:]
    names = options.get("average_by") or options["conditional"]
    names = [names] if isinstance(names, str) else list(names)
    roles = dict(zip(("main", "group", "panel"), names, strict=False))
    roles = subplot_kwargs or roles
    main, panel = roles["main"], roles.get("panel")
    levels = [c for c in table if str(c).endswith("_dim")]  # of the response
    hues = [c for c in (*levels, roles.get("group")) if c]
    table["_hue"] = table.groupby(hues).ngroup() if hues else 0
    is_numeric = table[main].dtype.kind in "fiu"
    ticks = [] if is_numeric else sorted(set(table[main]))
    panels = list(table.groupby(panel)) if panel else [(None, table)]
    axes = np.atleast_1d(legacy_axes(len(panels), ax, **fig_kwargs or {}))
    term, target = model.response_term, options.get("target", "mean")
    ylabel = (term.alias or term.name) if target == "mean" else target
    for on, (title, part) in zip(axes.flat, panels, strict=False):
        for hue, rows in part.sort_values(main).groupby("_hue"):
            label = ", ".join(map(str, rows[hues].iloc[0]))
            color, low, high = f"C{hue}", rows[ends[0]], rows[ends[1]]
            if is_numeric:
                on.plot(rows[main], rows["estimate"], c=color, label=label)
                on.fill_between(rows[main], low, high, color=color, alpha=0.4)
            else:
                shift = (hue - table["_hue"].max() / 2) * 0.1
                x = [ticks.index(level) + shift for level in rows[main]]
                on.scatter(x, rows["estimate"], color=color, label=label)
                on.vlines(x, low, high, color=color)
                on.set_xticks(range(len(ticks)), ticks)
        on.set(xlabel=main, ylabel=ylabel)
        if panel:
            on.set_title(f"{panel} = {title}")
        if legend and hues and hues != [panel]:
            on.legend(title=", ".join(hues))
    return axes.flat[0].figure, axes


def legacy_plot_predictions(
    model: Any, idata: Any, conditional: Any = None, **options: Any
) -> Any:
    """Bambi's `plot_predictions` as it was on ArviZ 0.x."""
    options["conditional"] = conditional
    return legacy_effect_plot("predictions", model, idata, **options)


def legacy_plot_comparisons(
    model: Any,
    idata: Any,
    contrast: Any,
    conditional: Any = None,
    average_by: Any = None,
    **options: Any,
) -> Any:
    """Bambi's `plot_comparisons` as it was on ArviZ 0.x."""
    options.update(contrast=contrast, conditional=conditional)
    options.update(average_by=average_by)
    return legacy_effect_plot("comparisons", model, idata, **options)


def legacy_plot_slopes(
    model: Any,
    idata: Any,
    wrt: Any,
    conditional: Any = None,
    average_by: Any = None,
    **options: Any,
) -> Any:
    """Bambi's `plot_slopes` as it was on ArviZ 0.x."""
    options.update(wrt=wrt, conditional=conditional, average_by=average_by)
    return legacy_effect_plot("slopes", model, idata, **options)

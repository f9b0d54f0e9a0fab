# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""LOO, WAIC and their comparison, in the shapes that 0.x gave."""

from typing import Any

import arviz as az
import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from .common import legacy_dataset
from .statistics import legacy_smooth


def legacy_elpd(
    kind: str, elpd_i: Any, scale: str | None, **fields: Any
) -> Any:
    """A Series like ArviZ 0.x's `ELPDData`, from the pointwise ELPD."""
    scale = (scale or az.rcParams["stats.ic_scale"]).lower()
    values = elpd_i * {"log": 1, "negative_log": -1, "deviance": -2}[scale]
    total = values.values.sum()
    error = np.sqrt(values.size * values.values.var())
    penalty, count = fields.pop("p"), fields.pop("n_samples")
    name = {"log": "elpd", "negative_log": "-elpd"}.get(scale, scale)
    width = len(name) + len(kind) + 1
    text = (
        f"Computed from {count} posterior samples and {values.size} "
        f"observations log-likelihood matrix.\n\n{'':{width}} Estimate"
        f"       SE\n{name}_{kind} {total:8.2f}  {error:7.2f}\n"
        f"p_{kind:{width - 2}} {penalty:8.2f}        -"
    )
    if fields["warning"]:
        text += "\n\nThere has been a warning during the calculation. "
        text += "Please check the results."
    text += fields.pop("footer", "")
    entries = {f"elpd_{kind}": total, "se": error, f"p_{kind}": penalty}
    entries |= {"n_samples": count, "n_data_points": values.size}
    entries["warning"] = fields.pop("warning")
    if fields.pop("pointwise") is not False:
        entries[f"{kind}_i"] = values.rename(f"{kind}_i")
        entries |= {key: fields[key] for key in fields.keys() & {"pareto_k"}}
    entries["scale"] = scale
    entries |= {key: fields[key] for key in fields.keys() & {"good_k"}}
    printed = type("ELPDData", (pd.Series,), {"__repr__": lambda _: text})
    return printed(list(entries.values()), list(entries), dtype=object)


def legacy_reff(data: Any, sizes: Any, reff: float | None = None) -> Any:
    """The relative ESS that smooths as long a tail as ArviZ 0.x did."""
    count = sizes["chain"] * sizes["draw"]
    if reff is None and sizes["chain"] > 1:
        ess = az.ess(legacy_dataset(data), method="mean").values()
        reff = np.hstack([np.ravel(part) for part in ess]).mean() / count
    # ArviZ 1 rounds the tail's length down, where 0.x rounded it up.
    tail = np.ceil(min(count / 5, 3 * np.sqrt(count / (reff or 1))))
    return 9 * count / (tail + 0.5) ** 2


def legacy_loo(
    data: Any,
    pointwise: bool | None = None,
    var_name: str | None = None,
    reff: float | None = None,
    scale: str | None = None,
) -> Any:
    """`az.loo` with the fields, tail length and SE of ArviZ 0.x."""
    sizes = az.get_log_likelihood(data, var_name).sizes
    count = sizes["chain"] * sizes["draw"]
    loo = az.loo(data, True, var_name, legacy_reff(data, sizes, reff))
    pareto_k = loo.pareto_k.fillna(np.inf)  # NaN if the tail is constant
    limits = [-np.inf, loo.good_k, 1, np.inf]
    counts = np.histogram(np.ravel(pareto_k), limits)[0]
    width = max(4, len(str(counts.max())))
    footer = "\n------\n\nPareto k diagnostic values:\n"
    footer += f"{'':25}{'Count':>{width}} {'Pct.':>6}\n"
    ranges = [
        f"(-Inf, {loo.good_k:.2f}]   (good)     ",
        f"   ({loo.good_k:.2f}, 1]   (bad)      ",
        "   (1, Inf)   (very bad) ",
    ]
    for label, number in zip(ranges, counts, strict=True):
        footer += f"{label}{number:{width}d} {number / counts.sum():7.1%}\n"
    return legacy_elpd(
        "loo",
        loo.elpd_i,
        scale,
        p=loo.p,
        n_samples=count,
        warning=bool((pareto_k > loo.good_k).any()),
        pointwise=pointwise,
        pareto_k=pareto_k.rename("pareto_shape"),
        good_k=loo.good_k,
        footer="" if pointwise is False else footer,
    )


def legacy_loo_pit(idata: Any, *, y: str, y_hat: Any = None) -> Any:
    """The LOO-PIT values of ArviZ 0.x, as an array."""
    name = y if y in idata["log_likelihood"] else None
    log_lik = az.get_log_likelihood(idata, name)
    reff = legacy_reff(idata, log_lik.sizes)
    log_lik = log_lik.stack(__sample__=("chain", "draw"))
    log_weights = log_lik.azstats.psislw("__sample__", r_eff=reff)[0]
    weights = np.exp(log_weights.transpose(*log_lik.dims).values)
    y_hat = y if y_hat is None else y_hat
    if isinstance(y_hat, str):
        y_hat = idata["posterior_predictive"][y_hat]
        y_hat = y_hat.stack(__sample__=("chain", "draw"))
    seen, drawn = idata["observed_data"][y].values, np.asarray(y_hat)
    if "i" in (seen.dtype.kind, drawn.dtype.kind):
        seen, drawn = legacy_smooth(seen), legacy_smooth(drawn)
    return np.minimum((weights * (drawn <= seen[..., None])).sum(axis=-1), 1)


def legacy_waic(
    data: Any,
    pointwise: bool | None = None,
    var_name: str | None = None,
    scale: str | None = None,
) -> Any:
    """WAIC as ArviZ 0.x gave it. ArviZ 1 has only LOO."""
    log_lik, dims = az.get_log_likelihood(data, var_name), ("chain", "draw")
    count = log_lik.sizes["chain"] * log_lik.sizes["draw"]
    penalty = log_lik.var(dims)
    fit = log_lik.reduce(special.logsumexp, dims) - np.log(count)
    return legacy_elpd(
        "waic",
        fit - penalty,
        scale,
        p=penalty.values.sum(),
        n_samples=count,
        warning=bool((penalty > 0.4).any()),
        pointwise=pointwise,
    )


def legacy_compare(
    compare_dict: Any,
    ic: str | None = None,
    method: str | None = "stacking",
    b_samples: int = 1000,
    alpha: float = 1,
    seed: Any = None,
    scale: str | None = None,
    var_name: str | None = None,
) -> Any:
    """`az.compare` with the columns, signs and criteria of ArviZ 0.x."""
    fits = dict(compare_dict)
    for fit in fits.values():
        if isinstance(fit, pd.Series):
            ic, scale = fit.index[0].removeprefix("elpd_"), fit["scale"]
    ic = (ic or "loo").lower()
    criterion = legacy_waic if ic == "waic" else legacy_loo
    for name, fit in fits.items():
        if not isinstance(fit, pd.Series):
            fits[name] = criterion(fit, True, var_name, scale=scale)
    table = pd.DataFrame.from_dict(fits, orient="index")
    unit = {"log": 1, "negative_log": -1}.get(table["scale"].iloc[0], -2)
    table = table.sort_values(f"elpd_{ic}", ascending=unit < 0)
    points = np.array([np.ravel(row) for row in table[f"{ic}_i"]])
    gaps = np.sign(unit) * (points[0] - points)
    table["rank"] = range(len(table))
    table["elpd_diff"] = gaps.sum(axis=1) + 0.0
    table["dse"] = np.sqrt(gaps.shape[1] * gaps.var(axis=1))
    method = (method or az.rcParams["stats.ic_compare_method"]).lower()
    if method == "stacking":
        table["weight"] = legacy_stacking(points / unit)
    elif method == "pseudo-bma":
        table["weight"] = special.softmax(points.sum(axis=1) / unit)
    else:
        count = points.shape[1]
        shares = stats.dirichlet.rvs([alpha] * count, b_samples, seed)
        totals = count * shares @ points.T
        table["weight"] = special.softmax(totals / unit, axis=1).mean(axis=0)
        table["se"] = totals.std(axis=0)
    columns = ["rank", f"elpd_{ic}", f"p_{ic}", "elpd_diff", "weight", "se"]
    return table[[*columns, "dse", "warning", "scale"]]


def legacy_stacking(elpd_i: Any) -> Any:
    """ArviZ 0.x's stacking weights, from a row of ELPDs for each model."""
    likelihood, count = np.exp(elpd_i).T, len(elpd_i)
    return optimize.minimize(
        lambda weights: -np.log(likelihood @ weights).sum(),
        np.full(count, 1 / count),
        jac=lambda weights: -(likelihood.T / (likelihood @ weights)).sum(1),
        bounds=optimize.Bounds(np.zeros(count), np.ones(count)),
        constraints=optimize.LinearConstraint(np.ones(count), 1, 1),
    ).x

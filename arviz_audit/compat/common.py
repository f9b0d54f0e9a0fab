# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""What the other helpers share."""

from typing import Any

import arviz as az
import numpy as np
import xarray as xr
from arviz_base.rcparams import defaultParams


def legacy_level(level: float | None = None) -> float:
    """The level given, or set in rcParams, or else ArviZ 0.x's 94%."""
    if level is not None:
        return level
    setting = az.rcParams["stats.ci_prob"]
    # By identity, since a level of 0.89 may have been set on purpose.
    is_unset = setting is defaultParams["stats.ci_prob"][0]
    return 0.94 if is_unset else float(setting)


def legacy_dataset(data: Any, group: str | None = None, **options: Any) -> Any:
    """The Dataset that ArviZ 0.x made of a fit, a dict or an array."""
    if isinstance(data, xr.Dataset):
        return data
    if isinstance(data, xr.DataArray):
        return data.to_dataset(name=data.name or "x")
    if not isinstance(data, xr.DataTree):
        if hasattr(data, "__array__"):
            data = {"x": data}
        if isinstance(data, dict):
            draws = {name: np.atleast_2d(data[name]) for name in data}
            return az.dict_to_dataset(draws, **options)
        fits: Any = {"MCMC": az.from_numpyro, "CmdStanMCMC": az.from_cmdstanpy}
        convert = fits.get(type(data).__name__, az.convert_to_datatree)
        data = convert(data, **options)
    if data.children:
        names = [name for name in ("posterior", "prior") if name in data]
        data = data[group or [*names, *data.children][0]]
    return data.to_dataset()


def legacy_select(
    draws: Any, var_names: Any, filter_vars: Any = None, coords: Any = None
) -> Any:
    """The part of a Dataset that these arguments picked in ArviZ 0.x."""
    return az.extract(
        draws.sel(coords or {}),
        sample_dims=[],
        combined=False,
        var_names=var_names,
        filter_vars=filter_vars,
        keep_dataset=True,
    )

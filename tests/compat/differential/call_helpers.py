"""Evaluate each line of `helper_calls.txt` under the installed ArviZ, and print the results as JSON."""

import importlib
import json
import sys
import traceback
import warnings
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

SCRIPT_DIRECTORY = Path(__file__).parent
IS_ARVIZ_1 = az.__version__.startswith("1")


class OriginalFunctions:
    """Look up the ArviZ 0.x function or method that a compat function replaces."""

    def __getattr__(self, name):
        aliases = {
            "full_summary": az.summary,
            "full_hdi": az.hdi,
            "hdi_modes": lambda *args: az.hdi(*args, multimodal=True),
            "inference_data": az.InferenceData,
            "convert": az.convert_to_inference_data,
            "dataset": az.convert_to_dataset,
            "apply": lambda data, method, *args, **options: getattr(data, method)(*args, **options),
        }
        return aliases.get(name) or getattr(az.InferenceData, name, None) or getattr(az, name)


class CompatFunctions:
    def __getattr__(self, name):
        sys.path.insert(0, str(SCRIPT_DIRECTORY.parents[2] / "arviz_audit"))
        modules = [
            importlib.import_module(f"compat.{module_name}")
            for module_name in ("statistics", "model_comparison", "inference_data")
        ]
        return next(filter(None, (getattr(module, f"legacy_{name}", None) for module in modules)))


def to_json_value(value):
    if hasattr(value, "groups") and not isinstance(value, xr.Dataset):
        return {
            "groups": {
                name: to_json_value(az.convert_to_dataset(value, group=name)) for name in sorted(value)
            }
        }
    if isinstance(value, xr.Dataset):
        return {"dataset": [[name, to_json_value(variable)] for name, variable in value.items()]}
    if isinstance(value, xr.DataArray):
        coords = {name: str(value[name].values.tolist()) for name in sorted(value.coords)}
        return {
            "name": value.name,
            "dims": value.dims,
            "coords": coords,
            "values": to_json_value(value.values),
        }
    if isinstance(value, pd.DataFrame | pd.Series):
        return {
            "axes": [list(map(str, axis)) for axis in value.axes],
            "values": to_json_value(value.values.tolist()),
        }
    if isinstance(value, dict):
        return {key: to_json_value(item) for key, item in sorted(value.items())}
    if isinstance(value, list | tuple):
        return list(map(to_json_value, value))
    return (
        [str(value.dtype.kind), value.tolist()] if isinstance(value, np.ndarray) else np.asarray(value).item()
    )


def build_namespace():
    old, rng = CompatFunctions() if IS_ARVIZ_1 else OriginalFunctions(), np.random.default_rng(7)
    rate, slope = rng.beta(2, 18, size=(2, 302)), rng.lognormal(0.0, 0.5, size=(2, 302, 3))
    hours, counts = np.array([4.0, 1.0, 3.0, 0.0, 2.0, 6.5, 5.0]), rng.poisson(3, size=(2, 302))
    growth = rate[..., None] * hours + rng.gamma(2.0, 0.1, size=(2, 302, 7))
    angles, modes = rng.vonmises(3, 2, 500), np.r_[rng.normal(-4, 0.5, 900), rng.normal(4, 1, 600)]

    def create_fit(spread, shift=0.0):
        return old.from_dict(
            posterior={"rate": rate, "slope": slope, "grid": rng.normal(size=(2, 302, 2, 2))},
            posterior_predictive={"growth": growth},
            prior={"rate": rng.beta(1, 3, size=(1, 302))},
            log_likelihood={"growth": rng.normal(-1.0 - shift * (hours - 2), spread, size=(2, 302, 7))},
            sample_stats={"energy": rng.normal(size=(2, 302))},
            observed_data={"growth": hours / 10},
            coords={"bed": ["north", "middle", "south"]},
            dims={"slope": ["bed"]},
        )

    fit, worse_fit, noisy_fit = create_fit(0.1), create_fit(0.2, 0.3), create_fit(2.5)
    models = {"worse": worse_fit, "fit": fit, "tilted": create_fit(0.1, -0.2)}
    integer_fit = old.map(fit, lambda group: (group * 9).astype(int), groups="posterior_predictive")
    prior_only = old.from_dict(prior={"rate": rate[:1]})
    nan_draws = np.where(counts == 9, np.nan, rate)
    edge_case_fit = old.from_dict(posterior={"gappy": nan_draws, "count": counts, "fixed": np.ones((2, 302))})
    circular_fit = old.from_dict(posterior={"phase": rng.vonmises(3, 2, (2, 302, 2)), "rate": rate})
    constant_fit = old.map(
        fit, lambda group: group.where(group.growth_dim_0 > 0, 0.0), groups="log_likelihood"
    )
    reordered = old.from_dict(observed_data={"y": hours}, prior={"rate": rate})
    old.extend(reordered, edge_case_fit)

    def apply_to_copy(mutate):
        data = old.map(fit, lambda group: group)
        return mutate(data), data

    def call_with_rcparams(settings, function):
        with az.rc_context(settings):
            return function()

    def drop_attrs(groups):
        return {key: group for key, group in groups.items() if not key.endswith("attrs")}

    return globals() | locals()


def evaluate_line(line, namespace):
    try:
        return to_json_value(eval(line, namespace))
    except Exception:
        return {"error": traceback.format_exc(limit=-2)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    lines, namespace = (SCRIPT_DIRECTORY / "helper_calls.txt").read_text().splitlines(), build_namespace()
    print(json.dumps({line: evaluate_line(line, namespace) for line in lines if not line.startswith("#")}))

# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""What 0.x's `InferenceData` could do, for a `DataTree`."""

import re
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

from .common import legacy_dataset


def legacy_extend(idata: Any, other: Any, join: str = "left") -> None:
    """Add the groups that `idata` lacks, as ArviZ 0.x's `extend` did."""
    for name, group in other.children.items():
        if join == "right" or name not in idata.children:
            idata[name] = group.to_dataset()


def legacy_group(value: Any) -> Any:
    """A group as the Dataset that it was in ArviZ 0.x; anything else as is."""
    return value.to_dataset() if isinstance(value, xr.DataTree) else value


def legacy_groups(idata: Any) -> dict[str, Any]:
    """Each group as a Dataset, in the order that ArviZ 0.x kept."""
    order = (
        "posterior posterior_predictive predictions log_likelihood log_prior "
        "sample_stats prior prior_predictive sample_stats_prior observed_data "
        "constant_data predictions_constant_data"
    )
    places = {name: place for place, name in enumerate(order.split())}
    names = sorted(
        idata.children,
        key=lambda name: (
            name.startswith("warmup_"),
            places.get(name.removeprefix("warmup_"), len(places)),
        ),
    )
    return {name: idata[name].to_dataset() for name in names}


def legacy_pick_groups(
    idata: Any, groups: Any, filter_groups: str | None
) -> dict[str, Any]:
    """The groups that `groups=` and `filter_groups=` named in ArviZ 0.x."""
    families = {
        "posterior_groups": "posterior(_predictive)?|sample_stats|log_lik.*",
        "prior_groups": "prior(_predictive)?|sample_stats_prior",
        "posterior_groups_warmup": "_warmup_(posterior.*|sample_stats)",
        "latent_vars": "posterior|prior",
        "observed_vars": "(posterior|prior)_predictive|observed_data",
    }

    def matches(word: str, name: str) -> bool:
        if word in families:
            return bool(re.fullmatch(families[word], name))
        if filter_groups == "regex":
            return bool(re.search(word, name))
        return word in name if filter_groups == "like" else word == name

    words = [groups] if isinstance(groups, str) else list(groups or [])
    unwanted = [word[1:] for word in words if word.startswith("~")]
    return {
        name: group
        for name, group in legacy_groups(idata).items()
        if not any(matches(word, name) for word in unwanted)
        and (unwanted or not words or any(matches(w, name) for w in words))
    }


def legacy_map(
    idata: Any,
    fun: Any,
    groups: Any = None,
    filter_groups: str | None = None,
    inplace: bool = False,
    args: Any = None,
    **kwargs: Any,
) -> Any:
    """Apply a function to groups, as ArviZ 0.x's `map` did."""
    result = idata if inplace else idata.copy(deep=True)
    picked = legacy_pick_groups(result, groups, filter_groups)
    for name, group in picked.items():
        result[name] = fun(group, *(args or ()), **kwargs)
    return None if inplace else result


def legacy_apply(idata: Any, method: str, *args: Any, **kwargs: Any) -> Any:
    """Call a Dataset's method on each group, as ArviZ 0.x did."""
    if not isinstance(idata, xr.DataTree):
        return getattr(idata, method)(*args, **kwargs)
    first = {
        "sel": [],
        "isel": [],
        "stack": ["dimensions"],
        "unstack": ["dim"],
    }
    parameters = ["name_dict"] if "rename" in method else first.get(method)
    if parameters is not None:  # 0.x wrote these methods itself
        names = [*parameters, "groups", "filter_groups", "inplace"]
        kwargs |= zip(names[: len(args)], args, strict=True)
    groups = kwargs.pop("groups", None), kwargs.pop("filter_groups", None)
    inplace = kwargs.pop("inplace", False)
    result = idata if inplace else idata.copy(deep=True)
    for name, group in legacy_pick_groups(result, *groups).items():
        call = getattr(group, method)
        if parameters is None:
            result[name] = call(*args, **kwargs)
        else:
            result[name] = call(
                legacy_filter_keys(name, group, method, kwargs)
            )
    return None if inplace else result


def legacy_filter_keys(name: str, group: Any, method: str, kwargs: Any) -> Any:
    """The part of `kwargs` that ArviZ 0.x applied to the group `name`."""
    known = set(group.data_vars if method == "rename_vars" else group.dims)
    if method == "unstack":
        dims = kwargs.get("dim")
        return dims and [str(dim) for dim in np.ravel(dims) if dim in known]
    if method == "stack":
        given = {**kwargs}
        given = (given.pop("dimensions", None) or {}) | given
        return {k: v for k, v in given.items() if known.issuperset(v)}
    if method == "rename":
        known.update(group.data_vars)
    if method == "sel" and "prior" in name and not kwargs.get("chain_prior"):
        known.discard("chain")
    given = kwargs["name_dict"] if "rename" in method else kwargs
    return {k: v for k, v in given.items() if k in known}


def legacy_add_groups(
    idata: Any,
    group_dict: Any = None,
    coords: Any = None,
    dims: Any = None,
    **groups: Any,
) -> None:
    """Add Datasets, DataArrays or dicts as groups, as ArviZ 0.x did."""
    for name, group in (group_dict or groups).items():
        if name in idata.children:
            raise ValueError(f"{[name]} group(s) already exists.")
        if group is not None and len(group):
            idata[name] = legacy_dataset(group, coords=coords, dims=dims)


def legacy_inference_data(
    attrs: Any = None, *, save_warmup: bool = False, **groups: Any
) -> Any:
    """A DataTree from the arguments of ArviZ 0.x's `InferenceData`."""
    for name, group in list(groups.items()):
        if isinstance(group, list | tuple):
            groups[name], warmup = group
            groups |= {f"warmup_{name}": warmup} if save_warmup else {}
    tree = xr.DataTree.from_dict({k: v for k, v in groups.items() if v})
    tree.attrs.update(attrs or {})
    return tree


def legacy_from_dict(posterior: Any = None, **given: Any) -> Any:
    """`az.from_dict` with the arguments and the one chain of ArviZ 0.x."""
    warmup = given.pop("save_warmup", az.rcParams["data.save_warmup"])
    options = {k: given.pop(k, None) for k in ("index_origin", "coords")}
    dims, pred_dims = given.pop("dims", None), given.pop("pred_dims", None)
    given.pop("pred_coords", None)  # ArviZ 0.x ignored them
    notes = {k: given.pop(k) for k in list(given) if k.endswith("attrs")}
    groups = {
        name: legacy_dict_to_dataset(
            group,
            default_dims=[] if name.endswith("_data") else None,
            dims=pred_dims or dims if name.endswith("predictions") else dims,
            skip_event_dims=name.endswith("log_likelihood"),
            attrs=notes.get(
                re.sub("warmup_(.*)", r"\1_warmup", name) + "_attrs"
            ),
            **options,
        )
        for name, group in ({"posterior": posterior} | given).items()
        if group and (warmup or not name.startswith("warmup_"))
    }
    return legacy_inference_data(notes.get("attrs"), **groups)


def legacy_dict_to_dataset(
    data: Any,
    *,
    library: Any = None,
    default_dims: Any = None,
    dims: Any = None,
    **options: Any,
) -> Any:
    """`az.dict_to_dataset` with the keywords and one chain of ArviZ 0.x."""
    lead = ["chain", "draw"] if default_dims is None else list(default_dims)
    shaped = np.atleast_2d if len(lead) > 1 else np.atleast_1d
    data, names = {name: shaped(data[name]) for name in data}, {}
    for name, values in data.items():
        own = list((dims or {}).get(name) or [])
        unnamed = range(len({*own} - {*lead}), values.ndim - len(lead))
        names[name] = own + [f"{name}_dim_{axis}" for axis in unnamed]
    result = az.dict_to_dataset(
        data,
        inference_library=library,
        sample_dims=lead,
        dims=names,
        **options,
    )
    origin = az.rcParams["data.index_origin"]  # whatever `index_origin` says
    counted = [dim for dim in lead if dim not in (options.get("coords") or {})]
    return result.assign_coords(
        {dim: np.arange(result.sizes[dim]) + origin for dim in counted}
    )


def legacy_convert(obj: Any, group: str = "posterior", **options: Any) -> Any:
    """A DataTree of whatever ArviZ 0.x converted to inference data."""
    if isinstance(obj, xr.DataTree) and obj.children:
        return obj
    if isinstance(obj, xr.DataTree | dict) or hasattr(obj, "__array__"):
        return xr.DataTree.from_dict({group: legacy_dataset(obj, **options)})
    fits: Any = {"MCMC": az.from_numpyro, "CmdStanMCMC": az.from_cmdstanpy}
    if type(obj).__name__ in fits:
        return fits[type(obj).__name__](obj, log_likelihood=True, **options)
    return az.convert_to_datatree(obj, **options)


def legacy_from_numpyro(
    posterior: Any = None,
    *,
    prior: Any = None,
    log_likelihood: bool | None = None,
    num_chains: int = 1,
    **options: Any,
) -> Any:
    """`az.from_numpyro`, which adds the chain axis as ArviZ 0.x did."""
    prior = prior and {name: np.asarray(prior[name])[None] for name in prior}
    for key in ("posterior_predictive", "predictions"):
        if posterior is None and options.get(key):
            options[key] = {
                name: np.reshape(draws, (num_chains, -1, *draws.shape[1:]))
                for name, draws in options[key].items()
            }
    if posterior is None:
        options.pop("extra_event_dims", None)  # only a model's sites have them
        return legacy_from_dict(prior=prior, **options)
    options["log_likelihood"] = log_likelihood is None or log_likelihood
    tree = az.from_numpyro(posterior, prior=prior, **options)
    return tree.drop_nodes([name for name in tree.children if not tree[name]])


def legacy_concat(
    *fits: Any,
    dim: str | None = None,
    copy: bool = True,
    inplace: bool = False,
    reset_dim: bool = True,
) -> Any:
    """Join groups, or chains or draws, as ArviZ 0.x's `concat` did."""
    if len(fits) == 1 and not isinstance(fits[0], xr.DataTree):
        fits = tuple(fits[0])
    result = fits[0] if inplace else xr.DataTree()
    for name in dict.fromkeys(name for fit in fits for name in fit.children):
        parts = [fit[name].to_dataset() for fit in fits if name in fit]
        if dim is None and len(parts) > 1:
            raise TypeError(f"Several of the fits have the group {name}.")
        group = parts[0].copy(deep=copy)
        if dim in group.dims:
            group = xr.concat(parts, dim, data_vars="all")
            if reset_dim:
                group[dim] = np.arange(group.sizes[dim])
        result[name] = group
    return None if inplace else result


def legacy_to_netcdf(
    idata: Any,
    filename: Any,
    compress: bool = True,
    groups: Any = None,
    engine: Any = "h5netcdf",
    *,
    overwrite_existing: bool = True,
) -> Any:
    """Save only these groups and give back the name, as in ArviZ 0.x."""
    if not isinstance(idata, xr.DataTree):
        idata = xr.DataTree.from_dict({"posterior": legacy_dataset(idata)})
    others = [
        g for g in idata.children if groups is not None and g not in groups
    ]
    tree = idata.drop_nodes(others)
    encoding = {
        node.path: {
            name: {"zlib": compress}
            for name, variable in node.data_vars.items()
            if variable.dtype.kind in "biufc"
        }
        for node in tree.children.values()
    }
    mode = "w" if overwrite_existing else "a"
    tree.to_netcdf(filename, mode=mode, engine=engine, encoding=encoding)
    return filename


def legacy_to_dict(idata: Any, groups: Any = None) -> dict[str, Any]:
    """Each group as a dict of arrays, as ArviZ 0.x's `to_dict` gave it."""
    result: dict[str, Any] = {}
    for name, group in legacy_pick_groups(idata, groups, None).items():
        for key, draws in group.items():
            own = ("chain", "draw", *(f"{key}_dim_{n}" for n in range(32)))
            dims = [dim for dim in draws.coords if dim not in own]
            for dim in dims:
                result.setdefault("coords", {})[dim] = draws[dim].values
            if dims:
                entry = "pred_dims" if name.startswith("predict") else "dims"
                result.setdefault(entry, {})[key] = dims
            result.setdefault(name, {})[key] = draws.values
        result[f"{name}_attrs"] = group.attrs
    return result | {"attrs": idata.attrs}


def legacy_to_dataframe(
    idata: Any,
    groups: Any = None,
    filter_groups: str | None = None,
    *,
    include_coords: bool = True,
    include_index: bool = True,
) -> Any:
    """One row for each draw, with the columns that ArviZ 0.x gave."""
    picked = legacy_pick_groups(idata, groups, filter_groups)
    picked = {name: picked[name] for name in picked if "data" not in name}
    columns: dict[Any, Any] = {}
    for group_name, group in picked.items():
        for name, variable in group.items():
            found = {}
            for _, labels, places, _ in az.xarray_var_iter(
                variable.to_dataset(), combined=True
            ):
                places = {d: places[d] for d in variable.dims if d in places}
                index = f"[{','.join(map(str, places.values()))}]"
                key = [name + index if places and include_index else name]
                key += [
                    np.asarray(labels[d]).item()
                    for d in places
                    if include_coords
                ]
                key = [group_name, *key] if len(picked) > 1 else key
                draws = variable.isel(places).transpose("chain", "draw")
                found[tuple(key) if key[1:] else key[0]] = draws.to_series()
            columns |= dict(sorted(found.items()))
    table = pd.concat(columns.values(), axis=1).reset_index()
    table.columns = ["chain", "draw", *columns]
    return table

"""Patch the sampling functions of each library, so that every call goes through one wrapper."""

from __future__ import annotations

import functools
import re
import sys
import threading
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..import_hooks import add_import_hook, replace_references
from ..words import parse_names

if TYPE_CHECKING:
    from ..session import Session


class SamplerInfo(NamedTuple):
    module: str
    qualified_name: str  # within `module`
    name: str  # as shown to users
    role: str  # a "fit" is replaced; "forward" sampling is run, compared and then replaced
    axis_count: int = 1  # the number of leading draw axes in an unlabelled result


SAMPLERS = (
    SamplerInfo("pymc.sampling.mcmc", "sample", "pm.sample", "fit"),
    SamplerInfo("pymc.smc.sampling", "sample_smc", "pm.sample_smc", "fit"),
    SamplerInfo("pymc.sampling.jax", "sample_numpyro_nuts", "sample_numpyro_nuts", "fit"),
    SamplerInfo("pymc.sampling.jax", "sample_blackjax_nuts", "sample_blackjax_nuts", "fit"),
    SamplerInfo("pymc.tuning.starting", "find_MAP", "pm.find_MAP", "fit"),
    SamplerInfo("pymc.variational.inference", "Inference.fit", "pm.fit", "fit"),
    SamplerInfo("pymc.variational.inference", "Inference.refine", "refine", "fit"),
    SamplerInfo("numpyro.infer.mcmc", "MCMC.run", "MCMC.run", "fit"),
    SamplerInfo("bambi.models", "Model.fit", "Model.fit", "wrapper"),
    SamplerInfo("pymc.variational.opvi", "Approximation.sample", "Approximation.sample", "forward"),
    SamplerInfo("pymc.sampling.forward", "sample_prior_predictive", "pm.sample_prior_predictive", "forward"),
    SamplerInfo(
        "pymc.sampling.forward", "sample_posterior_predictive", "pm.sample_posterior_predictive", "forward", 2
    ),
    SamplerInfo("pymc.sampling.forward", "draw", "pm.draw", "forward"),
    SamplerInfo("bambi.models", "Model.predict", "Model.predict", "forward"),
    SamplerInfo("numpyro.infer.util", "Predictive.__call__", "Predictive", "forward"),
)
# `verify` cannot record and play back the draws of these packages.
UNSUPPORTED_PACKAGES = parse_names("""
    emcee zeus dynesty ultranest nautilus pocomc cmdstanpy pystan stan pyjags pyro blackjax nutpie pymc3
    pymc_extras pymc_experimental tensorflow_probability beanmachine bayeux flowMC liesel
""")
SAMPLER_NAME_PATTERN = re.compile(
    r"sample|sampling|run|run_mcmc|run_nested|fit|fit_\w+|variational|pathfinder|sample_chain|window_adaptation|nuts"
)


class SamplerCall(NamedTuple):
    """One call of a sampler."""

    sampler: SamplerInfo
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def run_sampler(self) -> Any:
        return self.function(*self.args, **self.kwargs)


class SamplerHandler(Protocol):
    def can_handle(self, call: SamplerCall) -> bool: ...
    def handle_call(self, call: SamplerCall) -> Any: ...
    def finish_run(self) -> None: ...


class _ThreadState(threading.local):
    is_sampling = False


class SamplerHooks:
    def __init__(self, session: Session) -> None:
        self.thread_state = _ThreadState()
        self._session = session
        add_import_hook({sampler.module for sampler in SAMPLERS}, self._patch_module)
        if session.settings["verify_version"]:
            add_import_hook(UNSUPPORTED_PACKAGES, self._patch_unsupported_package)

    @functools.cached_property
    def _handler(self) -> SamplerHandler | None:
        """The handler for this run, if any. It is created lazily, since it imports NumPy."""
        settings = self._session.settings
        if settings["verify_version"]:
            from .record_playback import PlaybackHandler, RecordingHandler

            return (RecordingHandler if settings["verify_version"] == "old" else PlaybackHandler)(
                self._session
            )
        if settings["draws_paths"]:
            from .saved_draws import SavedDrawsHandler

            return SavedDrawsHandler(self._session)
        return None

    def finish_run(self) -> None:
        if self._handler:
            self._handler.finish_run()

    def _patch_module(self, module: ModuleType) -> None:
        for sampler in SAMPLERS:
            class_name, _, name = sampler.qualified_name.rpartition(".")
            owner = getattr(module, class_name, None) if class_name else module
            if sampler.module == module.__name__ and (function := getattr(owner, name, None)):
                setattr(owner, name, self.wrap_sampler(function, sampler))

    def wrap_sampler(self, function: Callable[..., Any], sampler: SamplerInfo) -> Any:
        @functools.wraps(function)
        def call_sampler(*args: Any, **kwargs: Any) -> Any:
            if self.thread_state.is_sampling:  # called by another sampler
                return function(*args, **kwargs)
            call = SamplerCall(sampler, function, args, kwargs)
            handler = self._handler if self._handler and self._handler.can_handle(call) else None
            if not handler and sampler.role != "fit":
                return function(*args, **kwargs)
            self.thread_state.is_sampling = True
            self._session.write_event(sampler=sampler.name if sampler.role != "forward" else "")
            try:
                return handler.handle_call(call) if handler else function(*args, **kwargs)
            finally:
                self.thread_state.is_sampling = False
                self._session.write_event(sampler="")

        return call_sampler

    def _patch_unsupported_package(self, package: ModuleType) -> None:
        """Wrap the functions and methods of `package` whose names match `SAMPLER_NAME_PATTERN`."""
        modules = [
            module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package.__name__
        ]
        classes = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
        replacements: dict[Any, Any] = {}
        for owner in dict.fromkeys([*modules, *classes]):
            for name, function in list(vars(owner).items()):
                is_package_function = type(function) is FunctionType and str(function.__module__).startswith(
                    package.__name__
                )
                if (
                    is_package_function
                    and SAMPLER_NAME_PATTERN.fullmatch(name)
                    and "distribution" not in function.__module__
                ):
                    setattr(
                        owner,
                        name,
                        replacements.setdefault(function, self._wrap_unsupported(function, package.__name__)),
                    )
        replace_references(replacements)

    def _wrap_unsupported(self, function: Callable[..., Any], package: str) -> Any:
        @functools.wraps(function)
        def report_and_sample(*args: Any, **kwargs: Any) -> Any:
            if not self.thread_state.is_sampling:
                self.report_unsupported(package)
            return function(*args, **kwargs)

        return report_and_sample

    @functools.cache  # noqa: B019, there is one instance for the kernel's life
    def report_unsupported(self, name: str) -> None:
        cause = f"it draws from {name}, whose draws cannot be handed from one side to the other"
        self._session.write_event(failure={"cause": cause, **self._session.get_location()})

from enum import Enum, auto
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

if TYPE_CHECKING:
    from arviz_audit.analysis.model.semantic_model import ArvizCall

MAX_SOURCE_CALLS = 32


class TypeKind(Enum):
    ARRAY = auto()
    INFERENCE_DATA = auto()
    GROUP = auto()  # a Dataset in 0.x, a DataTree node in 1.x
    DATASET = auto()
    DATA_ARRAY = auto()
    XARRAY = auto()  # a `GROUP`, `DATASET` or `DATA_ARRAY`
    REDUCED = auto()  # the result of `hdi`, `rhat` etc. on a possible DataArray: a Dataset in 0.x only
    DERIVED = auto()  # any other value derived from an ArviZ result, such as its data frame
    SUMMARY = auto()
    SUMMARY_ROW = auto()
    SUMMARY_VALUES = auto()  # a column or a cell
    COMPARISON = auto()
    LOO = auto()
    BFMI = auto()
    PLOT = auto()
    BAMBI_MODEL = auto()


class DataOrigin(Enum):
    """The source of an inference data object."""

    UNKNOWN = auto()
    HEURISTIC = auto()  # inferred only from its name, or because the code reads a group of it
    SAMPLER = auto()  # it has a posterior with the usual number of draws
    PRIOR = auto()  # it may have no posterior
    ARRAYS = auto()  # built from the user's arrays or by selection, so it may have few draws


XARRAY_KINDS = frozenset({TypeKind.GROUP, TypeKind.DATASET, TypeKind.DATA_ARRAY, TypeKind.XARRAY})
DATAFRAME_KINDS = frozenset(
    {TypeKind.SUMMARY, TypeKind.SUMMARY_ROW, TypeKind.SUMMARY_VALUES, TypeKind.COMPARISON}
)
ARVIZ_KINDS = (TypeKind.INFERENCE_DATA, TypeKind.GROUP, TypeKind.DERIVED)


class InferredType(Struct, frozen=True):
    kind: TypeKind
    source_calls: frozenset[ArvizCall] = frozenset()  # the calls whose result it may be part of
    name: str = ""  # of a group, a variable or a column
    rank: int | None = None
    dtype: str = ""  # NumPy's `dtype.kind`: "f" or "i"
    has_chains: bool = False  # its first two dimensions are chain and draw
    may_be_group: bool = False  # an `XARRAY` that is a `GROUP` on some control flow path
    is_reshaped: bool = False  # a table whose columns or column order may differ from ArviZ's
    origin: DataOrigin = DataOrigin.UNKNOWN  # of inference data, or of the parent of a group

    @property
    def is_arviz(self) -> bool:
        """True if expressions of this type are recorded as uses of ArviZ."""
        return bool(self.source_calls) or self.kind in ARVIZ_KINDS

    def infer_arithmetic_type(self) -> InferredType | None:
        """Return the type of the result of arithmetic on this type, or None if it is unknown."""
        if self.kind is TypeKind.SUMMARY:
            return self
        if self.kind is TypeKind.GROUP:  # a group must be converted to a Dataset first
            return InferredType(TypeKind.DATASET, self.source_calls)
        return (
            InferredType(self.kind, self.source_calls)
            if self.kind in (*XARRAY_KINDS, TypeKind.REDUCED)
            else None
        )

    def join_with(self, other: InferredType | None) -> InferredType | None:
        """Return the type that covers both this type and `other`, or None if there is none."""
        if other == self:
            return self
        if other is None or other.kind is not self.kind:
            if plot_type := next(
                (candidate for candidate in (self, other) if candidate and candidate.kind is TypeKind.PLOT),
                None,
            ):
                return plot_type  # porting a plot requires every possible use of its result
            if other is None or not {self.kind, other.kind} <= XARRAY_KINDS:
                return None
            may_be_group = any(
                candidate.kind is TypeKind.GROUP or candidate.may_be_group for candidate in (self, other)
            )
            return InferredType(
                TypeKind.XARRAY, self.source_calls | other.source_calls, may_be_group=may_be_group
            )
        return replace(
            self,
            source_calls=self.source_calls
            if len(self.source_calls) > MAX_SOURCE_CALLS
            else self.source_calls | other.source_calls,
            name=self.name if self.name == other.name else "",
            rank=self.rank if self.rank == other.rank else None,
            dtype=self.dtype if self.dtype == other.dtype else "",
            has_chains=self.has_chains and other.has_chains,
            may_be_group=self.may_be_group or other.may_be_group,
            is_reshaped=self.is_reshaped or other.is_reshaped,
            origin=self.origin if self.origin is other.origin else _join_origins(self.origin, other.origin),
        )


def _join_origins(*origins: DataOrigin) -> DataOrigin:
    precedence = (DataOrigin.HEURISTIC, DataOrigin.PRIOR, DataOrigin.ARRAYS)
    return next((origin for origin in precedence if origin in origins), DataOrigin.UNKNOWN)

"""One sample made ready for many reweightings, with the statistics asked of it."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import sequential_vmap
from jax.typing import ArrayLike, DTypeLike

from jpcaci.core.arguments import as_matrix, as_weights, component_count, divisor_factor
from jpcaci.core.decomposition import Decomposition, Frame, decompose, decompose_covariance, locate
from jpcaci.core.fit import Fit
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.derivatives import frozen
from jpcaci.core.linalg.products import dot, product, total
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.loops import stored
from jpcaci.core.statistics import Statistic, StatisticLike, resolve_all

_BATCH_LAST: Any = Fit(-1, -1, -1, -1, None)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Question:
    """What is asked of a PCA. Hashable, so it can be a static argument."""

    statistics: tuple[Statistic, ...]
    count: int
    standardize: bool

    @classmethod
    def of(
        cls,
        statistic: StatisticLike | Sequence[StatisticLike],
        n_components: int | None,
        standardize: bool,
        shape: Sequence[int],
    ) -> "Question":
        return cls(resolve_all(statistic), component_count(n_components, *shape), standardize)

    def shapes(self, n_variables: int) -> tuple[tuple[int, ...], ...]:
        """The shape of each statistic. Flattened and joined, their elements are the *cells*."""
        return _shapes(self, n_variables, jnp.result_type(float))

    def mappable(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, which calls the statistics, made ready for `vmap`."""
        vectorize = all(each.vectorize for each in self.statistics)
        return function if vectorize else sequential_vmap(function)

    def evaluate(self, fit: Fit) -> Array:
        """The cells (k,) of a fit, or (k, b) of a batch of fits."""
        batch = fit.total.shape

        def values(fit: Fit) -> list[Array]:
            return [statistic(fit) for statistic in self.statistics]

        mapped = jax.vmap(self.mappable(values), (_BATCH_LAST,), -1) if batch else values
        return jnp.concatenate(stored([each.reshape(-1, *batch) for each in mapped(fit)]))

    def differentiate(self, fit: Fit, changes: Fit) -> list[Array]:
        """Each statistic's derivatives (cells, d, *batch) along d changes of a fit."""
        batch = fit.total.shape

        def along(fit: Fit, change: Fit) -> list[Array]:
            return [jax.jvp(statistic, (fit,), (change,))[1] for statistic in self.statistics]

        mapped = jax.vmap(self.mappable(along), (None, _BATCH_LAST), -1)
        if batch:
            mapped = jax.vmap(mapped, (_BATCH_LAST, _BATCH_LAST), -1)
        return [each.reshape(-1, *changes.total.shape) for each in mapped(fit, changes)]


@functools.lru_cache(maxsize=256)
def _shapes(question: Question, n_variables: int, dtype: DTypeLike) -> tuple[tuple[int, ...], ...]:
    fit = abstract_fit(n_variables, question.count, dtype)
    return tuple(jax.eval_shape(each, fit).shape for each in question.statistics)


def abstract_fit(n_variables: int, count: int, dtype: DTypeLike) -> Fit:
    """A fit of shapes alone, for tracing."""
    shapes = [(count,), (n_variables, count), (n_variables, count), (), ()]
    return Fit(*(jax.ShapeDtypeStruct(shape, dtype) for shape in shapes))  # type: ignore[arg-type]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sample:
    """Rows in working coordinates, their decomposition, and the way back to the variables.

    Covariance PCA works in the sample's own eigenbasis: every reweighting is then nearly
    diagonal, and has at most n dimensions. Correlation PCA must keep the variables apart.
    """

    rows: Array
    whole: Decomposition
    basis: Array | None
    unit: Array
    question: Question = field(metadata={"static": True})
    ddof: int = field(metadata={"static": True})

    @property
    def n_variables(self) -> int:
        return self.rows.shape[1] if self.basis is None else len(self.basis)

    @property
    def n_cells(self) -> int:
        return sum(map(math.prod, self.question.shapes(self.n_variables)))

    def to_variables(self, vectors: Array) -> Array:
        return vectors if self.basis is None else product(self.basis, vectors)

    def fit(self, spectrum: Spectrum | None = None) -> Fit:
        """The fit of a spectrum, or of a batch of them, in working coordinates."""
        values, vectors = self.whole.spectrum if spectrum is None else spectrum
        kept = self.to_variables(vectors[:, : self.question.count])
        return Fit(values[: self.question.count], kept, kept, total(values), self.unit)

    def evaluate(self, spectrum: Spectrum | None = None) -> Array:
        return self.question.evaluate(self.fit(spectrum))

    def differentiate(self, fit: Fit, changes: Fit) -> list[Array]:
        """As the question's, for changes among the sample's own rows: what is null stays null."""
        null = jnp.expand_dims(fit.variances == 0, 1)
        return self.question.differentiate(
            fit, replace(changes, variances=jnp.where(null, 0, changes.variances))
        )

    def refit(self, counts: Array, reference: Array) -> Decomposition:
        """The plain decomposition of the rows under `counts`, in the signs of `reference`."""
        question = self.question
        weights = as_weights(counts, self.rows)
        result = decompose(self.rows, weights, question.standardize, question.count)
        return result._replace(spectrum=spectra.aligned(result.spectrum, reference))

    def with_one_row_less(self) -> "Sample":
        """The same, for fits whose divisor counts n - 1 rows."""
        n, standardize = len(self.rows), self.question.standardize
        factor = divisor_factor(n - 1, self.ddof, standardize)
        return replace(self, unit=self.unit * factor / divisor_factor(n, self.ddof, standardize))


def survey(
    data: ArrayLike, question: Question, ddof: int, accurate: int, reference: Array | None = None
) -> tuple[Frame, Sample]:
    """Decompose `data`, with `accurate` eigenvalues right however small, and keep no rows."""
    data = frozen(as_matrix(data))
    frame, whole = locate(data, as_weights(None, data), question.standardize, accurate, reference)
    return frame, without_rows(frame, whole, len(data), question, ddof)


def without_rows(
    frame: Frame, whole: Decomposition, n: int, question: Question, ddof: int
) -> Sample:
    unit = frame.unit * divisor_factor(n, ddof, question.standardize)
    return Sample(whole.mean[None][:0], whole, None, unit, question, ddof)


def prepare(
    data: ArrayLike, question: Question, ddof: int = 1, reference: Array | None = None
) -> Sample:
    """Decompose `data` and move it to working coordinates."""
    data = as_matrix(data)
    frame, sample = survey(data, question, ddof, min(data.shape), reference)
    rows = frame.rows(data)
    if question.standardize:
        return replace(sample, rows=rows)
    values, basis = sample.whole.spectrum
    live_basis = jnp.where(values[None] == 0, 0, basis)  # what a null direction holds is rounding
    diagonal = Spectrum(values, jnp.eye(len(values), dtype=data.dtype))
    whole = Decomposition(diagonal, dot(sample.whole.mean, live_basis), jnp.ones_like(values))
    return replace(sample, rows=dot(rows, live_basis), whole=whole, basis=basis)


def from_covariance(covariance: ArrayLike, question: Question) -> Sample:
    """A sample without rows, for what needs a covariance matrix alone."""
    matrix = frozen(as_matrix(covariance, "covariance"))
    whole, unit = decompose_covariance(matrix, question.standardize)
    return Sample(matrix[:0], whole, None, unit, question, 0)

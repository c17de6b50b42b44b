"""The statistics asked of a PCA, evaluated on a fit or on a batch of fits."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import sequential_vmap
from jax.typing import DTypeLike

from jpcaci.core.arguments import component_count
from jpcaci.core.fit import Fit, Solved
from jpcaci.core.loops import chunk_size, map_chunks, stored, window
from jpcaci.core.rotation.scheme import Scheme
from jpcaci.core.rotation.solution import Unsolved, solve
from jpcaci.core.statistics import Statistic, StatisticLike, resolve_all

_MOST_ROTATIONS = 16
_BATCH_LAST: Any = Fit(-1, -1, -1, -1, None, -1)  # type: ignore[arg-type]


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
        return _outline(self, n_variables, jnp.result_type(float))[0]

    def solved(self, fit: Fit, like: Fit | None = None) -> Fit:
        """`fit`, or a batch, with the rotations that the statistics use, matched to `like`'s."""
        p, batch = len(fit.eigenvectors), fit.total.shape
        schemes = _outline(self, p, jnp.result_type(float))[1]
        fit = replace(fit, rotations=None)
        if not schemes:
            return fit

        def search(fit: Fit) -> tuple[Solved, ...]:
            results = (solve(fit, scheme, like=like) for scheme in schemes)
            return tuple(
                Solved(scheme, jnp.where(converged, found, jnp.nan))
                for scheme, (found, converged) in zip(schemes, results, strict=True)
            )

        def chunk(start: Array | int) -> tuple[Solved, ...]:
            part = jax.tree.map(lambda each: window(each, start, size) if each.ndim else each, fit)
            return jax.vmap(self.mappable(search), (_BATCH_LAST,), -1)(part)

        if not batch:
            return replace(fit, rotations=search(fit))
        size = chunk_size(batch[0], p * self.count, at_least=1, budget=2**11)
        return replace(fit, rotations=map_chunks(chunk, batch[0], size))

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
            change = replace(change, rotations=jax.tree.map(jnp.zeros_like, fit.rotations))
            return [jax.jvp(statistic, (fit,), (change,))[1] for statistic in self.statistics]

        mapped = jax.vmap(self.mappable(along), (None, _BATCH_LAST), -1)
        if batch:
            mapped = jax.vmap(mapped, (_BATCH_LAST, _BATCH_LAST), -1)
        return [each.reshape(-1, *changes.total.shape) for each in mapped(fit, changes)]


@functools.lru_cache(maxsize=256)
def _outline(
    question: Question, n_variables: int, dtype: DTypeLike
) -> tuple[tuple[tuple[int, ...], ...], tuple[Scheme, ...]]:
    """The statistics' shapes, and the rotations that they ask for."""

    def shapes(fit: Fit) -> tuple[tuple[int, ...], ...]:
        return tuple(jax.eval_shape(each, fit).shape for each in question.statistics)

    found, fit = on_abstract_fit(shapes, n_variables, question.count, dtype)
    return found, tuple(each.scheme for each in fit.rotations or ())


def on_abstract_fit(
    trace: Callable[[Fit], Any], n_variables: int, count: int, dtype: DTypeLike
) -> tuple[Any, Fit]:
    """`trace` of a fit of shapes alone, and that fit, which has each rotation that was missed."""
    shapes = [(count,), (n_variables, count), (n_variables, count), (), (), (count, count)]
    *parts, rotation = (jax.ShapeDtypeStruct(shape, dtype) for shape in shapes)
    schemes: list[Scheme] = []
    while len(schemes) <= _MOST_ROTATIONS:
        fit = Fit(*parts, tuple(Solved(each, rotation) for each in schemes))  # type: ignore[arg-type, call-arg]
        try:
            return trace(fit), fit
        except Unsolved as missing:
            schemes.append(missing.args[0])
    raise ValueError(
        "The statistic asks for a new rotation every time it runs; define its criterion once, "
        f"outside it, and use at most {_MOST_ROTATIONS} rotations."
    )

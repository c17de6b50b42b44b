"""One sample made ready for many reweightings, with the statistics asked of it."""

import math
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jpcaci.core.arguments import as_matrix, as_weights, divisor_factor
from jpcaci.core.decomposition import Decomposition, Frame, decompose, decompose_covariance, locate
from jpcaci.core.fit import Fit
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.derivatives import frozen
from jpcaci.core.linalg.products import dot, product, total
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.question import Question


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

    def fit(self) -> Fit:
        values, vectors = self.whole.spectrum
        kept = self.to_variables(vectors[:, : self.question.count])
        variances = values[: self.question.count]
        return Fit(variances, kept, kept, total(values), self.unit, self.whole.rotations)

    def evaluate(self) -> Array:
        return self.question.evaluate(self.fit())

    def at(self, whole: Decomposition) -> "Sample":
        """The sample under other weights, or a batch of them, whose rotations are solved."""
        return replace(self, whole=whole)

    def solved(self, like: Fit | None = None) -> "Sample":
        rotations = self.question.solved(self.fit(), like).rotations
        return self.at(self.whole._replace(rotations=rotations))

    def with_spectrum(self, spectrum: Spectrum) -> "Sample":
        """The same for another spectrum, or a batch, with its rotations matched to these."""
        return self.at(self.whole._replace(spectrum=spectrum)).solved(like=self.fit())

    def with_ties_parted(self) -> "Sample":
        """For standard errors. A smooth statistic, such as a rotation, needs a tied pair's term."""
        spectrum = self.whole.spectrum._replace(values=spectra.parted(self.whole.spectrum.values))
        return self.at(self.whole._replace(spectrum=spectrum))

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
        result = decompose(self.rows, weights, question.standardize, question.count, is_refit=True)
        return result._replace(spectrum=spectra.aligned(result.spectrum, reference))

    def with_one_row_less(self) -> "Sample":
        """The same, for fits whose divisor counts n - 1 rows."""
        n, standardize = len(self.rows), self.question.standardize
        factor = divisor_factor(n - 1, self.ddof, standardize)
        return replace(self, unit=self.unit * factor / divisor_factor(n, self.ddof, standardize))


def survey(
    data: ArrayLike, question: Question, ddof: int, accurate: int, like: Fit | None = None
) -> tuple[Frame, Sample]:
    """Decompose `data`, with `accurate` eigenvalues right however small, and keep no rows.

    Signs, and the order of rotated components, agree with `like`.
    """
    data = frozen(as_matrix(data))
    reference = None if like is None else like.eigenvectors
    frame, whole = locate(data, as_weights(None, data), question.standardize, accurate, reference)
    return frame, without_rows(frame, whole, len(data), question, ddof, like)


def without_rows(
    frame: Frame,
    whole: Decomposition,
    n: int,
    question: Question,
    ddof: int,
    like: Fit | None = None,
) -> Sample:
    unit = frame.unit * divisor_factor(n, ddof, question.standardize)
    return Sample(whole.mean[None][:0], whole, None, unit, question, ddof).solved(like)


def prepare(data: ArrayLike, question: Question, ddof: int = 1, like: Fit | None = None) -> Sample:
    """Decompose `data` and move it to working coordinates."""
    data = as_matrix(data)
    frame, sample = survey(data, question, ddof, min(data.shape), like)
    rows = frame.rows(data)
    if question.standardize:
        return replace(sample, rows=rows)
    values, basis = sample.whole.spectrum
    live_basis = jnp.where(values[None] == 0, 0, basis)  # what a null direction holds is rounding
    diagonal = Spectrum(values, jnp.eye(len(values), dtype=data.dtype))
    whole = sample.whole._replace(
        spectrum=diagonal, mean=dot(sample.whole.mean, live_basis), scale=jnp.ones_like(values)
    )
    return replace(sample, rows=dot(rows, live_basis), whole=whole, basis=basis)


def from_covariance(covariance: ArrayLike, question: Question) -> Sample:
    """A sample without rows, for what needs a covariance matrix alone."""
    matrix = frozen(as_matrix(covariance, "covariance"))
    whole, unit = decompose_covariance(matrix, question.standardize)
    return Sample(matrix[:0], whole, None, unit, question, 0).solved()

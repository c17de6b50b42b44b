"""What a statistic sees of a principal component analysis."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jpcaci.core.linalg.products import add_up, dot
from jpcaci.core.precision import root

_MOST_OUTER_PRODUCTS = 4
"""So few, written out, fuse with what reads their sum."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Solved:
    scheme: Any = field(metadata={"static": True})
    found: Array
    """(q, q) where the search ended; NaN if it did not converge."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Fit:
    """The first q components of p variables.

    Variances are stored in units of `unit`², so that shares and directions survive data whose
    squares would overflow.
    """

    variances: Array
    """(q,) eigenvalues over `unit`², largest first."""
    eigenvectors: Array
    """(p, q) components are columns."""
    subspace: Array
    """(p, q) equal to `eigenvectors`, but its derivative ignores turns among the q."""
    total: Array
    """() the sum of all p eigenvalues over `unit`²."""
    unit: Array
    rotations: tuple[Solved, ...] | None = None
    """Each rotation that the statistics use, already searched for on this fit."""

    @property
    def eigenvalues(self) -> Array:
        """(q,) infinite where they overflow the float type, and NaN where they underflow it."""
        values = self.variances * self.unit * self.unit
        return jnp.where((values == 0) & (self.variances > 0), jnp.nan, values)

    @property
    def total_variance(self) -> Array:
        return self.total * self.unit * self.unit

    @property
    def loadings(self) -> Array:
        """(p, q) eigenvectors times the square roots of their eigenvalues."""
        return self.eigenvectors * (root(self.variances) * self.unit)[None]

    @property
    def variance_ratio(self) -> Array:
        return self.variances / self.total

    @property
    def cumulative_variance_ratio(self) -> Array:
        return jnp.cumsum(self.variances) / self.total

    @property
    def projector(self) -> Array:
        """(p, p) the orthogonal projector on the span of the q components."""
        if self.subspace.shape[1] > _MOST_OUTER_PRODUCTS:
            return dot(self.subspace, self.subspace.T)
        return add_up(jnp.outer(each, each) for each in self.subspace.T)

"""The influence function of statistics that jpcaci has never heard of, with no derivation."""

import jax
import jax.numpy as jnp
import numpy as np

import jpcaci

data = jpcaci.populations.matsushita().sample(60, seed=1)


def effective_rank(fit: jpcaci.core.Fit) -> jax.Array:
    """The exponential of the entropy of the shares of variance."""
    shares = fit.variance_ratio
    return jnp.exp(-(shares * jnp.log(shares)).sum())


print(jpcaci.compare_influence(data, effective_rank), end="\n\n")

exact = jpcaci.influence(data, effective_rank, "sample").values
for kind in ("empirical", "second_order"):
    error = np.abs(jpcaci.influence(data, effective_rank, kind).values - exact).max()
    print(f"{kind} influence is within {error:.2g} of deletion")

print(f"\n{jpcaci.confidence_intervals(data, effective_rank)}\n")
print(jpcaci.smallest_set(data, effective_rank, target=1.8), end="\n\n")


def first_canonical_correlation(data: jax.Array, weights: jax.Array) -> jax.Array:
    """Between the first two columns and the last two. It is no function of a PCA fit."""
    centred = data - weights @ data
    covariance = centred.T @ (weights[:, None] * centred)
    left, right = jnp.linalg.cholesky(covariance[:2, :2]), jnp.linalg.cholesky(covariance[2:, 2:])
    whitened = jnp.linalg.solve(left, jnp.linalg.solve(right, covariance[2:, :2]).T)
    return jnp.linalg.norm(whitened, 2)


print(jpcaci.compare_influence(data, jpcaci.Functional(first_canonical_correlation, "correlation")))

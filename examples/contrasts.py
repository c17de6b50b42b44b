"""Hayashi's finding: rotating the loadings gives fewer contrasts than rotating the coefficients.

A contrast is a column with entries of both signs above 0.2 of its largest. The paper omits its
design. Here three factors with correlation r have three variables each, and n is 100.
"""

import argparse
import functools

import jax
import jax.numpy as jnp
import numpy as np

from jpcaci import core

PATTERN = np.kron(np.eye(3), [[0.9], [0.8], [0.7]])


def covariance(r: float) -> np.ndarray:
    shared = PATTERN @ (r + (1 - r) * np.eye(3)) @ PATTERN.T
    return shared + np.diag(1 - np.diag(shared))


def contrasts(key: jax.Array, population: core.populations.Population) -> jax.Array:
    """The share of contrasts after each target's own rotation, in one sample."""
    fit = core.pca(population.sample(key, 100), n_components=3)
    shares = []
    for target in ("loadings", "coefficients"):
        matrix = getattr(core.rotate(fit, "varimax", 3, target, kaiser=False), target)
        shares.append((-matrix.min(0) > 0.2 * matrix.max(0)).mean())  # the largest is positive
    return jnp.array(shares)


@jax.jit
def mean_contrasts(keys: jax.Array, covariance: jax.Array) -> jax.Array:
    one = functools.partial(contrasts, population=core.populations.normal(covariance))
    return jax.vmap(one)(keys).mean(0)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--simulations", type=int, default=10_000)
keys = jax.random.split(jax.random.key(0), parser.parse_args().simulations)
print("  r  loadings  coefficients")
for r in (0.1, 0.3, 0.5):
    print("{}  {:8.3f}  {:12.3f}".format(r, *mean_contrasts(keys, covariance(r))))

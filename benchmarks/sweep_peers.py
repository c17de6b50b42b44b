"""SciPy's bootstrap for any statistic of a covariance or correlation PCA."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers import Floats
from scipy import stats

Cells = Callable[[SimpleNamespace], Floats]


def _varimax(loadings: Floats) -> Floats:
    """The usual SVD iteration, on a whole stack at once and from one start."""
    rows = loadings / np.linalg.norm(loadings, axis=-1, keepdims=True)
    turned, before = rows, 0.0
    for _ in range(500):
        pull = rows.mT @ (turned * (turned**2 - (turned**2).mean(-2, keepdims=True)))
        left, singular, right = np.linalg.svd(pull)
        turned, value = rows @ (left @ right), singular.sum(-1)
        if (value < before * (1 + 1e-10)).all():
            break
        before = value
    return loadings @ (left @ right)


def _loadings(fit: SimpleNamespace) -> Floats:
    return fit.vectors * np.sqrt(np.abs(fit.values))[..., None, :]


def _flat(matrices: Floats) -> Floats:
    return matrices.reshape(*matrices.shape[:-2], -1)


STATISTICS: dict[str, Cells] = {
    "both": lambda fit: np.concatenate([fit.values, _flat(fit.vectors)], axis=-1),
    "eigenvalues": lambda fit: fit.values,
    "eigenvectors": lambda fit: _flat(fit.vectors),
    "loadings": lambda fit: _flat(_loadings(fit)),
    "variance_ratio": lambda fit: fit.values / fit.total,
    "cumulative_variance_ratio": lambda fit: fit.values.cumsum(-1) / fit.total,
    "projector": lambda fit: _flat(fit.vectors @ fit.vectors.mT),
    "rotated_loadings": lambda fit: _flat(_varimax(_loadings(fit))),
    "callable": lambda fit: fit.values[..., :1] / fit.values[..., 1:2],
}


def bootstrap(
    data: Floats, statistic: str, method: str, q: int, standardize: bool, n_resamples: int
) -> Any:
    """`method` is SciPy's, or `t_jackknife` for a statistic that also gives its jackknife error."""
    needs_vectors = statistic not in ("eigenvalues", "callable") and "ratio" not in statistic

    def fit(scatter: Floats, reference: Floats | None) -> SimpleNamespace:
        if standardize:
            scale = np.sqrt(np.diagonal(scatter, axis1=-2, axis2=-1))
            scatter = scatter / scale[..., None] / scale[..., None, :]
        if needs_vectors:
            values, vectors = np.linalg.eigh(scatter)
            vectors = vectors[..., : -q - 1 : -1]
            if reference is not None:
                vectors = vectors * np.sign((vectors * reference).sum(-2, keepdims=True))
        else:
            values, vectors = np.linalg.eigvalsh(scatter), None
        total = values.sum(-1, keepdims=True)
        return SimpleNamespace(values=values[..., : -q - 1 : -1], vectors=vectors, total=total)

    whole, cells = fit(np.cov(data.T), None), STATISTICS[statistic]

    def of_rows(rows: NDArray[np.intp], axis: int) -> Floats:
        n, drawn = rows.shape[-1], np.take(data, rows, axis=0)
        drawn -= (np.ones(n) / n @ drawn)[..., None, :]
        scatter = drawn.mT @ drawn
        values = cells(fit(scatter / (n - 1), whole.vectors))
        if method == "t_jackknife":
            removed = n / (n - 1) * drawn[..., None] * drawn[..., None, :]
            refits = cells(fit((scatter[..., None, :, :] - removed) / (n - 2), whole.vectors))
            values = np.concatenate([values, np.sqrt((n - 1) * refits.var(-2))], axis=-1)
        return np.moveaxis(values, -1, 0)

    floats = data.size * (data.shape[1] if method == "t_jackknife" else 1)
    return stats.bootstrap(
        (np.arange(len(data)),),
        of_rows,
        n_resamples=n_resamples,
        method="percentile" if method == "t_jackknife" else method,
        vectorized=True,
        batch=max(2**20 // floats, 1),
        rng=0,
    )

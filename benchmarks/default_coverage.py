"""The coverage and width of `envelope` beside `percentile`, on several covariances."""

import numpy as np

import jpcaci
from jpcaci import populations

PAPER = populations.matsushita().covariance
CHAIN = 0.7 ** np.abs(np.subtract.outer(np.arange(5), np.arange(5)))
BLOCKS = np.kron(np.diag([0.8, 0.5]), np.ones((3, 3))) + np.diag(np.linspace(0.2, 0.6, 6))

DESIGNS = [
    ("the paper's, normal, n=200", populations.normal(PAPER), 200, {}),
    ("the paper's, Student t(8), n=200", populations.student_t(PAPER, 8), 200, {}),
    ("the paper's, exponential, n=200", populations.exponential(PAPER), 200, {}),
    ("the paper's, normal, n=50", populations.normal(PAPER), 50, {}),
    (
        "the paper's, normal, n=200, correlation PCA",
        populations.normal(PAPER),
        200,
        {"standardize": True},
    ),
    (
        "the paper's, normal, n=200, upper bounds",
        populations.normal(PAPER),
        200,
        {"alternative": "less"},
    ),
    (
        "the paper's, normal, n=200, lower bounds",
        populations.normal(PAPER),
        200,
        {"alternative": "greater"},
    ),
    ("AR(1) at 0.7, p=5, normal, n=200", populations.normal(CHAIN), 200, {}),
    (
        "two blocks, p=6, q=2, exponential, n=100",
        populations.exponential(BLOCKS),
        100,
        {"n_components": 2},
    ),
]

print("| design | `percentile` | `envelope` | its best cell | width ratio |\n" + "| --- " * 5 + "|")
for name, population, n, options in DESIGNS:
    study = jpcaci.coverage_study(
        population, n, method=["percentile", "envelope"], n_simulations=20_000, **options
    )
    plain, default = (
        part.reset_index() for _, part in study.to_frame().groupby("method", sort=False)
    )
    ratio = (
        ""
        if "alternative" in options
        else f"{(default['mean_width'] / plain['mean_width']).mean():.2f}"
    )
    worst, best = default["coverage"].agg(["min", "max"])
    print(
        f"| {name} | {plain['coverage'].min():.3f} | {worst:.3f} | {best:.3f} | {ratio} |",
        flush=True,
    )

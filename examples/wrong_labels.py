"""Plant wrong labels in scikit-learn's digits, and count how many each diagnostic finds.

Each diagnostic names as many suspects as there are wrong labels. The dimension is fixed in advance.
An argument gives the number of trials.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

import jpcaci

N_WRONG, N_TRIALS = 50, int(sys.argv[1]) if sys.argv[1:] else 10
data, truth = load_digits(return_X_y=True)


def found(seed: int, dimension: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    wrong = rng.choice(len(data), N_WRONG, replace=False)
    labels = truth.copy()
    labels[wrong] = (labels[wrong] + rng.integers(1, 10, N_WRONG)) % 10

    model = jpcaci.clafic(data, labels, dimension)
    empirical, sample = model.influence("empirical").values, model.influence("sample").values
    suspicion = {
        "most negative empirical influence": -empirical,
        "largest |empirical influence|": np.abs(empirical),
        "most negative sample influence": -sample,
        "largest turn of the subspace": np.linalg.norm(model.influence_patterns().scores, axis=1),
        "lowest margin (no influence needed)": -model.margins(),
    }
    counts = {
        name: np.isin(np.argsort(-each)[:N_WRONG], wrong).sum() for name, each in suspicion.items()
    }
    return counts | {"by chance": N_WRONG**2 / len(data)}


means = {
    f"{q} dimensions": pd.DataFrame(found(seed, q) for seed in range(N_TRIALS)).mean()
    for q in (3, 10)
}
print(f"Wrong labels found, of {N_WRONG} among {len(data)} rows; the mean of {N_TRIALS} trials")
print(pd.DataFrame(means).round(1))

"""Hayashi's diagnosis of a CLAFIC classifier for PATH against GRASS.

The data are UCI's Image Segmentation (Vision Group, University of Massachusetts;
DOI 10.24432/C5GP4N). Give the path of `segmentation.data`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import jpcaci

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", type=Path)
table = pd.read_csv(parser.parse_args().path, comment=";")  # the unnamed labels become the index
table = pd.concat([table.loc["PATH"], table.loc["GRASS"]])
data = table.set_axis(range(1, len(table) + 1))

model = jpcaci.clafic(data, table.index, n_components=4)
print(model)
print("The paper's 90% threshold would choose", jpcaci.clafic(data, table.index).n_components)
print(f"\nMean margin: {model.margins().mean():.7f}")

largest = data.index[np.argsort(-model.influence().norm)[:4]]
print(f"Most influential: {largest.tolist()} (published: 40, 49, 58 and 60)\n")
print(model.compare_influence())

patterns = model.influence_patterns()
print(
    "\nEigenvalues of the patterns: "
    f"{patterns.eigenvalues[:3].round(3)} (published: 1.202, 0.915, 0.080)"
)
print(
    "Cumulative shares: "
    f"{patterns.cumulative_variance_ratio[:3].round(3)} (published: 0.514, 0.905, 0.940)"
)
print(
    "Rows that point the same way:",
    [data.index[rows].tolist() for rows in patterns.groups()],
    "(published: 40 and 46)",
)

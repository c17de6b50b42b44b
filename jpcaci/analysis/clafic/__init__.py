"""The CLAFIC subspace classifier and its diagnostics."""

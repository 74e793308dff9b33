"""Sparse PCA on the wine data that scikit-learn ships: 13 measurements on 178 wines."""

import numpy as np
from sklearn.datasets import load_wine

from sosprog.problems import sparse_pca

wine = load_wine()
correlations = np.corrcoef(wine.data, rowvar=False)
estimate = sparse_pca.solve(correlations, k=5)

for column in estimate.support:
    print(f"{wine.feature_names[column]:30} {estimate.vector[column]: .3f}")
print(f"variance {estimate.value:.6f}; no five measurements reach more than {estimate.bound:.6f}")

"""Find 8 components in 6 dimensions, where Jennrich's algorithm cannot."""

from sosprog.problems import tensor_decomposition

tensor, components = tensor_decomposition.planted(n=6, r=8, incoherent=True)
found = tensor_decomposition.decompose(tensor, r=8)
print(found)

baseline = tensor_decomposition.jennrich(tensor, r=8)
for name, vectors in ("sum of squares", found.components), ("Jennrich", baseline):
    print(f"{name}: best match of each component", (vectors.T @ components).max(axis=0).round(3))

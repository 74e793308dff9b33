"""Strongly refute random 4-XOR: no assignment satisfies three quarters of the equations."""

from sosprog.problems import xor

instance = xor.null(n=11, m=250)
refutation = xor.refute(instance, epsilon=0.5)
print("an advantage of 0.5:", refutation.status)
print("the certificate holds:", refutation.certificate.verify())
print("degree 4:", xor.solve(instance))
print("spectral bounds:", {level: xor.spectral_bound(instance, level) for level in (2, 3, 4)})

"""Sums over rows: the likelihood, its Hessian and the dual point, and what they cost."""

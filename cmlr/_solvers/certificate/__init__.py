"""The proof that a point is near the optimum, or that there is no optimum."""

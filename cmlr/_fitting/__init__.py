"""A fit from end to end: the user's settings and rows go in, coefficients and a verdict come out."""

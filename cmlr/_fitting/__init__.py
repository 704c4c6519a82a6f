"""A fit from end to end: settings and rows go in, coefficients and a verdict come out."""

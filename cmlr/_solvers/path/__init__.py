"""Fitting few columns at a time, and going on from one solution to the next."""

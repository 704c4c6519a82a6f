"""Cython: typed loops over tiles of rows, the BLAS calls, and the scorer."""

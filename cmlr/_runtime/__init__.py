"""Threads, memory and matrices that need no GIL, and the declarations of the kernels and BLAS."""

"""The LAPACK call, laid out as in blas.pxd.

It stands apart because LAPACK's declarations take Cython a second in each module that sees them.
"""
cimport scipy.linalg.cython_lapack as cython_lapack

from .kernels cimport real


cdef inline bint cholesky(int order, real *a, int stride) noexcept nogil:
    """Overwrite the upper triangle of a with u, where a = u' u. Return whether that worked."""
    cdef int failure
    if real is float:
        cython_lapack.spotrf(b"L", &order, a, &stride, &failure)
    else:
        cython_lapack.dpotrf(b"L", &order, a, &stride, &failure)
    return not failure

from .._runtime.matrix cimport Matrix
from .blocks cimport Blocks


# What the sums of a coupled Hessian hold.
cdef enum Layout:
    CLASS_GRAMS, PAIR_GRAMS, BETWEEN_CLASSES


cdef int assemble(Blocks blocks, Matrix sums, Layout layout) except -1 nogil
cdef int mirror(Blocks blocks) except -1 nogil

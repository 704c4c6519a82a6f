from libc.stdint cimport int32_t

from .._data.storage cimport Design, Reader
from .._runtime.arena cimport Arena
from .._runtime.kernels cimport Target, real, size
from .._runtime.matrix cimport View


# A batch, as its arrays' addresses. The targets are either codes or shares.
cdef struct Rows:
    Design design
    Design unselected  # the same rows, with the columns that `design` may leave out
    size n_classes
    const int32_t *codes  # (n_rows,)
    const double *shares  # (n_rows, n_classes), summing to one in each row
    const double *weight  # (n_rows,)
    const double *offset  # (n_rows, n_classes), or NULL
    # A reducer that multiplies by X itself gives a design of no columns, and these in float64:
    View scores, changes  # (n_vectors, n_rows): [x, 1] times theta, and times the move
    View residuals  # (n_rows, n_vectors), to be filled with what [x, 1]' is to multiply


cdef enum Kind:
    LOSS, GRADIENT  # likelihood.pyx
    DUAL, MAGNITUDES, MARGINS  # duality.pyx
    PRODUCT, MOMENTS, GRAMS, CROSS_GRAM  # hessian.pyx


# The Gram matrices to sum. List s holds columns[starts[s]:starts[s + 1]], in rising order.
cdef struct Terms:
    size n_lists  # one for each vector, or one for all
    const int32_t *starts
    const int32_t *columns
    bint by_pair
    double rate, phase  # of the sample
    double cost_per_row  # nanoseconds


# A question to the rows. The module of its kind says what that reads and what it adds up.
cdef struct Sum:
    Kind kind
    View theta, move
    double blend
    double cutoff  # a class whose score trails the best by this much has no probability
    Terms terms
    bint is_unselected  # a gradient is for all the columns, though theta has only the design's


# The answer. Those of two sets of rows merge: the first two add, and the others take the greater.
cdef struct Totals:
    View matrix
    double value, decrease, increase


cdef struct Sweep:
    Reader reader, unselected
    Rows rows
    const Sum *job
    Arena *arena
    Target *target
    size n_vectors, width
    bint is_binary, uses_blas
    double cutoff
    # The tile's (n_rows, width) scores and probabilities
    void *scores
    void *proba
    # For each of its rows: the weight, a one, sum(exp(scores - best)) - 1, and p_0 if binary
    void *weight
    void *ones
    void *rest
    void *other


cdef Rows rows_of(batch, size n_classes) except *
cdef Rows rows_between(Rows rows, size start, size stop) noexcept nogil
cdef Sweep open_sweep(Rows rows, const Sum *job, Target *widest, Arena *arena) noexcept nogil
cdef void *per_row(Sweep *sweep) noexcept nogil
cdef void *per_score(Sweep *sweep) noexcept nogil
cdef void *per_value(Sweep *sweep) noexcept nogil
cdef void multiply_tile(Sweep *sweep, const real *values, View b, real *out) noexcept nogil
cdef void add_column_sums(Sweep *sweep, const real *b, real *c) noexcept nogil
cdef void add_transposed(Sweep *sweep, const real *values, const real *b, real *c) noexcept nogil
cdef void add_gradient(Sweep *sweep, const real *residual, real *c) noexcept nogil
cdef bint predict(Sweep *sweep, bint is_weighted, real *proba_out) noexcept nogil
cdef bint next_tile(Sweep *sweep) noexcept nogil


cdef inline double target_of(const Sweep *sweep, size row, size k) noexcept nogil:
    """The share of class k in a row of the tile."""
    row += sweep.reader.first_row
    if sweep.rows.codes:
        return sweep.rows.codes[row] == k
    return sweep.rows.shares[row * sweep.rows.n_classes + k]

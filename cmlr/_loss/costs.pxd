from .._runtime.kernels cimport size

cdef enum:
    MAX_ORDER = 4096  # of a factorised matrix: a larger one would keep Ctrl-C waiting
    MAX_ENTRIES = 1 << 26  # of all the factorised matrices together


cdef struct Shape:
    size n_rows, n_columns
    size n_vectors  # one for two classes, and else one for each class
    size order  # the rows of theta that may move: the columns, and the intercept if it is fitted
    double row_length  # the mean count of values that a row stores
    bint is_sparse
    bint has_products  # X is at hand in the form that a matrix-free method needs
    bint is_smooth, is_separable  # of the penalty


# How to compute the Hessian of some members.
cdef struct Recipe:
    bint is_coupled  # one block for all the vectors, and not one for each
    bint by_pair  # from a Gram matrix for each pair of classes
    double rate  # sampled terms per member, or zero for every term
    double phase, blend, cutoff  # see `Sum`
    double terms, algebra, solve  # the cost of the terms, of a factorisation and of applying that


cdef double cost_of_pass(Shape shape) noexcept nogil
cdef double cost_of_step(Shape shape) noexcept nogil
cdef double cost_of_prox(Shape shape) noexcept nogil
cdef double cost_of_entry(Shape shape) noexcept nogil
cdef bint fits_in_memory(Shape shape, size n_members, bint is_coupled) noexcept nogil
cdef Recipe exact_recipe(Shape shape, size n_members, bint is_coupled) noexcept nogil
cdef Recipe cheapest_recipe(Shape shape, size n_members, bint is_coupled) noexcept nogil
cdef double cost_of(Shape shape, Recipe recipe) noexcept nogil

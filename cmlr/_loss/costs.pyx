"""What passes and Hessians cost, in rough nanoseconds on one core.

Costs come from the problem's shape alone. No clock is read, so the same data takes the same steps
on every run. They need only be right within a small factor: each choice that they make is between
two ways that cost about the same where the choice turns.
"""
from libc.math cimport INFINITY, sqrt

from .sums cimport pass_cost

cdef double PER_CALL = 1e3  # to set a pass up
cdef double PER_COEFFICIENT = 4, PER_PROX = 60  # in a step's vector arithmetic, and in its prox
cdef double PER_ENTRY = 0.4  # to apply a factor, for each entry of its matrix
cdef double PER_TERM = 15  # to pick a rank-one term and set it aside
cdef double DENSE_PRODUCT = 0.012, SPARSE_PRODUCT = 0.4  # for each entry of a term's square
cdef double DENSE_ENTRY = 0.4, SPARSE_ENTRY = 1.4  # for each value of a row in a sketch
cdef double PER_CUBE = 0.004, PER_SQUARE = 2  # to factorise a matrix, and to assemble it
cdef double SAMPLE_PASSES = 3  # for the diagonal, and for the scores and leverage of each row
cdef double LEAST_RATE = 8  # terms per member; with fewer, a sample is far from the Hessian


cdef double cost_of_pass(Shape shape) noexcept nogil:
    return PER_CALL + pass_cost(shape.n_rows, shape.row_length, shape.is_sparse, shape.n_vectors)


cdef double cost_of_step(Shape shape) noexcept nogil:
    """With no Hessian."""
    return cost_of_pass(shape) + PER_COEFFICIENT * shape.order * shape.n_vectors


cdef double cost_of_prox(Shape shape) noexcept nogil:
    """What a non-smooth penalty adds to a step."""
    return PER_PROX * shape.order * shape.n_vectors


cdef double cost_of_entry(Shape shape) noexcept nogil:
    """In a product with a sketch."""
    return PER_TERM + shape.row_length * (SPARSE_ENTRY if shape.is_sparse else DENSE_ENTRY)


cdef bint fits_in_memory(Shape shape, size n_members, bint is_coupled) noexcept nogil:
    cdef size order = n_members if is_coupled else n_members // shape.n_vectors
    return order <= MAX_ORDER and order * n_members <= MAX_ENTRIES


cdef Recipe exact_recipe(Shape shape, size n_members, bint is_coupled) noexcept nogil:
    """With every term: by pair, or else by one dense product over all the members."""
    cdef Recipe recipe = unsampled(shape, n_members, is_coupled)
    cdef double n_vectors = shape.n_vectors, m = n_members
    cdef double n_slots = n_vectors * (n_vectors - 1) / 2 if recipe.by_pair else n_vectors
    cdef double crossed = shape.n_rows * (PER_TERM + 2 * n_vectors + m / 2 + DENSE_PRODUCT * m * m)
    recipe.terms = shape.n_rows * n_slots * cost_of_term(shape, n_members, recipe.by_pair)
    if recipe.by_pair and (crossed < recipe.terms or not has_room_for_pairs(shape, n_members)):
        recipe.by_pair, recipe.terms = False, crossed
    return recipe


cdef Recipe cheapest_recipe(Shape shape, size n_members, bint is_coupled) noexcept nogil:
    cdef Recipe exact = exact_recipe(shape, n_members, is_coupled)
    cdef Recipe sampled = sampled_recipe(shape, n_members, is_coupled)
    return exact if cost_of(shape, exact) <= cost_of(shape, sampled) else sampled


cdef double cost_of(Shape shape, Recipe recipe) noexcept nogil:
    cdef double n_passes = SAMPLE_PASSES if recipe.rate else 1
    return n_passes * cost_of_pass(shape) + recipe.terms + recipe.algebra


cdef Recipe sampled_recipe(Shape shape, size n_members, bint is_coupled) noexcept nogil:
    """Terms may cost as much as the rest of the work: more would gain little."""
    cdef Recipe recipe = unsampled(shape, n_members, is_coupled)
    cdef double per_rate = max(n_members, 1) * cost_of_term(shape, n_members, recipe.by_pair)
    recipe.rate = max(LEAST_RATE, (recipe.algebra + cost_of_pass(shape) / 2) / per_rate)
    recipe.terms = recipe.rate * per_rate
    if recipe.by_pair and not has_room_for_pairs(shape, n_members):
        recipe.terms = INFINITY
    return recipe


cdef Recipe unsampled(Shape shape, size n_members, bint is_coupled) noexcept nogil:
    cdef double order = n_members if is_coupled else <double>n_members / shape.n_vectors
    cdef double algebra = n_members * order * (PER_CUBE * order + PER_SQUARE)
    cdef bint by_pair = is_coupled and shape.n_vectors > 1
    return Recipe(
        is_coupled, by_pair, 0, 0, 0, -INFINITY, 0, algebra, PER_ENTRY * n_members * order
    )


cdef double cost_of_term(Shape shape, size n_members, bint by_pair) noexcept nogil:
    cdef double length = min(shape.order, n_members if by_pair else n_members / shape.n_vectors)
    if shape.is_sparse:
        # Members lean to the columns that many rows have, hence the root.
        length = min(length, shape.row_length * sqrt(length / shape.order))
        return PER_TERM + shape.row_length + SPARSE_PRODUCT * length * length
    return PER_TERM + length / 2 + DENSE_PRODUCT * length * length


cdef bint has_room_for_pairs(Shape shape, size n_members) noexcept nogil:
    """A pair's Gram matrix covers every row of theta that any vector has a member in."""
    cdef double width = <double>shape.n_vectors * min(shape.order, n_members)
    return width * width <= 2 * MAX_ENTRIES

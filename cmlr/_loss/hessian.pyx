"""Sums for the Hessian of the loss. With x_i ending in a one for the intercept,

    H = sum_i w_i sum_(a < b) p_ia p_ib (e_a - e_b)(e_a - e_b)' kron x_i x_i'

so H is assembled from one Gram matrix per pair of classes. Its diagonal blocks are the Gram
matrices with weights v_ik = w_i p_ik (1 - p_ik). Both kinds are sums of rank-one terms. Keeping
each term with a chance that follows its leverage, and reweighting it, gives a close and positive
semi-definite estimate from a number of terms that does not grow with the rows (Xu, Yang, Roosta,
Re and Mahoney, 2016, "Sub-sampled Newton methods with non-uniform sampling").

A `blend` moves the probabilities that share of the way to the targets. That lends curvature to the
badly fitted rows, whose loss is nearly linear and would send a Newton step far too far.
"""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from .._data.storage cimport Storage, Tile, row_start
from .._runtime cimport kernels
from .._runtime.arena cimport take, take_zeros
from .._runtime.kernels cimport size
from .._runtime.matrix cimport address
from .grams cimport Gram, add_term, flush, next_term, open_grams
from .sweep cimport (
    GRAMS,
    MOMENTS,
    PRODUCT,
    Terms,
    add_column_sums,
    add_transposed,
    multiply_tile,
    next_tile,
    per_score,
    per_value,
    predict,
    target_of,
)


cdef void add_curvature(Sweep *sweep, Totals *totals) noexcept nogil:
    """PRODUCT, MOMENTS, GRAMS or CROSS_GRAM."""
    if sweep.job.kind == PRODUCT:
        add_product(sweep, totals)
    elif sweep.reader.is_float32:
        add_by_kind(sweep, totals, <float *>per_score(sweep))
    else:
        add_by_kind(sweep, totals, <double *>per_score(sweep))


cdef inline void add_by_kind(Sweep *sweep, Totals *totals, real *variance) noexcept nogil:
    if sweep.job.kind == MOMENTS:
        add_moments(sweep, totals, variance)
    elif sweep.job.kind == GRAMS:
        add_grams(sweep, totals, variance)
    else:
        add_cross_gram(sweep, totals, <real *>sweep.proba)


cdef void add_product(Sweep *sweep, Totals *totals) noexcept nogil:
    """H times the `move`, in float64. A move of one row, and its product, are the intercept's."""
    cdef double *proba = <double *>sweep.proba
    cdef double *change = <double *>per_score(sweep)
    cdef const double *values
    cdef double unused = 0
    cdef size i
    while next_tile(sweep):
        values = <const double *>sweep.reader.tile.values
        predict(sweep, True, proba)
        multiply_tile(sweep, values, sweep.job.move, change)
        if sweep.is_binary:
            for i in range(sweep.reader.n_rows):
                change[i] *= (<double *>sweep.weight)[i] * proba[i] * (<double *>sweep.other)[i]
        else:
            sweep.target.f64.tilt(
                sweep.reader.n_rows, sweep.width, proba, sweep.weight, -INFINITY, 0, change, &unused
            )
        if totals.matrix.n_rows > 1:
            add_transposed(sweep, values, change, <double *>totals.matrix.data)
        else:
            add_column_sums(sweep, change, <double *>totals.matrix.data)


cdef inline bint next_proba(Sweep *sweep, real *proba) noexcept nogil:
    """Move to the next tile, and fill in its blended probabilities."""
    if not next_tile(sweep):
        return False
    predict(sweep, False, proba)
    if sweep.job.blend:
        blend_with_targets(sweep, <real>sweep.job.blend, proba, <real *>sweep.other)
    return True


cdef bint next_variances(Sweep *sweep, real *variance_out) noexcept nogil:
    """The same for the sweep's own probabilities, and v."""
    cdef real *proba = <real *>sweep.proba
    cdef real *other = <real *>sweep.other
    cdef size i
    if not next_proba(sweep, proba):
        return False
    if sweep.is_binary:
        for i in range(sweep.reader.n_rows):
            variance_out[i] = (<real *>sweep.weight)[i] * proba[i] * other[i]
    else:
        kernels.variances(
            sweep.target, sweep.reader.n_rows, sweep.width, proba,
            sweep.rows.weight + sweep.reader.first_row, variance_out,
        )
    return True


cdef inline void blend_with_targets(
    Sweep *sweep, real blend, real *proba, real *other
) noexcept nogil:
    cdef size i, k
    for k in range(sweep.reader.n_rows * sweep.width):
        proba[k] *= 1 - blend
    for i in range(sweep.reader.n_rows):
        if sweep.is_binary:
            other[i] = (1 - blend) * other[i] + blend * <real>target_of(sweep, i, 0)
            proba[i] += blend * <real>target_of(sweep, i, 1)
        elif sweep.rows.codes:
            proba[i * sweep.width + sweep.rows.codes[sweep.reader.first_row + i]] += blend
        else:
            for k in range(sweep.n_vectors):
                proba[i * sweep.width + k] += blend * <real>target_of(sweep, i, k)


cdef inline const real *squared(Sweep *sweep, real *out) noexcept nogil:
    cdef const real *values = <const real *>sweep.reader.tile.values
    kernels.multiply(sweep.reader.target, sweep.reader.tile.n_values, values, values, out)
    return out


cdef void add_moments(Sweep *sweep, Totals *totals, real *variance) noexcept nogil:
    """The matrix is twice as high as theta: sum_i v_ik x_ij above, and sum_i v_ik x_ij^2 below."""
    cdef real *squares = <real *>per_value(sweep)
    cdef real *first = <real *>totals.matrix.data
    cdef real *second = <real *>address(totals.matrix, sweep.job.theta.n_rows)
    while next_variances(sweep, variance):
        add_transposed(sweep, <const real *>sweep.reader.tile.values, variance, first)
        add_transposed(sweep, squared(sweep, squares), variance, second)


cdef void add_grams(Sweep *sweep, Totals *totals, real *variance) noexcept nogil:
    """A Gram matrix for each vector or, `by_pair`, for the pairs (1, 0), (2, 0), (2, 1) and so on.

    A term's chance is rate * its weight * its leverage, sum_j x_ij^2 move_jk. With no `move`, the
    leverage is one. Sampling is systematic: a term is kept whenever the chances add up to one more.
    """
    cdef Terms terms = sweep.job.terms
    cdef size n_vectors = sweep.n_vectors, width = sweep.width, i, k, at
    cdef size n_grams = n_vectors * (n_vectors - 1) // 2 if terms.by_pair else n_vectors
    cdef Gram *grams = open_grams(
        n_grams, terms.n_lists, terms.starts, terms.columns, sweep.rows.design.n_columns,
        (<Storage>sweep.rows.design.storage).is_sparse, <char *>totals.matrix.data, real is float,
        sweep.reader.target, sweep.arena,
    )
    cdef real *squares = <real *>per_value(sweep)
    cdef real *leverage = <real *>per_score(sweep)
    cdef double credit = terms.phase, chance
    cdef real weight
    if sweep.arena.is_exhausted:
        return
    for at in range(sweep.reader.height * width):
        leverage[at] = 1
    while next_variances(sweep, variance):
        if sweep.job.move.n_rows:
            multiply_tile(sweep, squared(sweep, squares), sweep.job.move, leverage)
        for i in range(sweep.reader.n_rows):
            for k in range(n_vectors):
                at = i * width + k
                chance = terms.rate * variance[at] * leverage[at]
                if credit + chance < 1:
                    credit += chance
                elif terms.by_pair:
                    credit = sample_pairs(sweep, grams, credit, i, k, leverage + i * width)
                elif is_kept(&credit, chance):
                    weight = <real>(variance[at] / min(chance, 1))
                    add_term(&grams[k], &sweep.reader.tile, i, weight)
    for k in range(n_grams):
        flush(&grams[k], <real *>grams[k].total)


cdef inline bint is_kept(double *credit, double chance) noexcept nogil:
    if chance >= 1:
        return True
    credit[0] += chance
    if credit[0] < 1:
        return False
    credit[0] -= 1
    return True


cdef inline double sample_pairs(
    Sweep *sweep, Gram *grams, double credit, size row, size a, const real *leverage
) noexcept nogil:
    """The pairs of class a. Each class of a pair answers for a share of it, by its leverage."""
    cdef const real *proba = <const real *>sweep.proba + row * sweep.width
    cdef double row_weight = sweep.rows.weight[sweep.reader.first_row + row]
    cdef double rate = sweep.job.terms.rate, weight, chance
    cdef size b, slot
    for b in range(sweep.n_vectors):
        weight = row_weight * (<double>proba[a] * proba[b])
        chance = rate * weight * leverage[a]
        if b == a or not is_kept(&credit, chance):
            continue
        if chance < 1 or rate * weight * leverage[b] < 1:
            weight *= leverage[a] / (leverage[a] + leverage[b]) / min(chance, 1)
        elif a < b:
            continue  # both shares are certain, and b adds them as one term
        slot = max(a, b) * (max(a, b) - 1) // 2 + min(a, b)
        add_term(&grams[slot], &sweep.reader.tile, row, <real>weight)
    return credit


cdef void add_cross_gram(Sweep *sweep, Totals *totals, real *probabilities) noexcept nogil:
    """sum_i w_i u_i u_i', where u_i holds p_ik x_ij for each class k and the columns j of its list.

    Between different classes, that is minus the Hessian. No term is left out.
    """
    cdef Terms terms = sweep.job.terms
    cdef size d = sweep.rows.design.n_columns, count = terms.starts[terms.n_lists], i, k, s
    cdef int32_t[2] ends = [0, count]
    cdef Gram *gram = open_grams(
        1, 1, ends, terms.columns, d, False, <char *>totals.matrix.data, real is float,
        sweep.reader.target, sweep.arena,
    )
    cdef real *x = <real *>take_zeros(sweep.arena, (d + 1) * sizeof(real))
    cdef int32_t *vectors = <int32_t *>take(sweep.arena, count * sizeof(int32_t))
    cdef bint needs_x = False
    cdef const real *proba
    cdef real *term
    cdef real root
    if sweep.arena.is_exhausted:
        return
    for k in range(terms.n_lists):
        for s in range(terms.starts[k], terms.starts[k + 1]):
            vectors[s], needs_x = k, needs_x or terms.columns[s] < d
    while next_proba(sweep, probabilities):
        for i in range(sweep.reader.n_rows):
            proba = &probabilities[i * sweep.width]
            root, term = <real>sqrt((<real *>sweep.weight)[i]), next_term(gram, <real *>gram.total)
            if needs_x:
                write_row(&sweep.reader.tile, i, root, x)
            x[d] = root
            for s in range(count):
                term[s] = proba[vectors[s]] * x[terms.columns[s]]
            if needs_x and sweep.reader.tile.pattern.indptr:
                write_row(&sweep.reader.tile, i, <real>0, x)
    flush(gram, <real *>gram.total)


cdef inline void write_row(const Tile *tile, size row, real factor, real *out) noexcept nogil:
    """Its stored values times the factor, each at its column."""
    cdef const real *values = <const real *>tile.values
    cdef size first = row_start(tile, row), s
    if tile.pattern.indptr:
        for s in range(first, row_start(tile, row + 1)):
            out[tile.pattern.indices[s]] = factor * values[s]
    else:
        for s in range(tile.n_columns):
            out[s] = factor * values[first + s]

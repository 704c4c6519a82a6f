"""Sums for the Hessian of the loss. With x_i ending in a one for the intercept,

    H = sum_i w_i sum_(a < b) p_ia p_ib (e_a - e_b)(e_a - e_b)' kron x_i x_i'

so H is assembled from one Gram matrix per pair of classes. Its diagonal blocks are the Gram
matrices with weights v_ik = w_i p_ik (1 - p_ik). Both kinds are sums of rank-one terms. Keeping
each term with a chance that follows its leverage, and reweighting it, gives a close and positive
semi-definite estimate from a number of terms that does not grow with the rows.

A `blend` moves the probabilities that share of the way to the targets. That lends curvature to the
badly fitted rows, whose loss is nearly linear and would send a Newton step far too far.
"""
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from . cimport blas, kernels
from .kernels cimport Target, real, size
from .storage cimport target_for
from .sweep cimport Sweep, Weights, add_transposed, multiply_tile, shifted_scores

cdef enum:
    STAGE_SIZE = 1 << 18  # numbers set aside for dense terms that await their product
    STAGE_ROWS = 192
    BLAS_ORDER = 160  # from here on, BLAS makes a Gram matrix faster than the micro-kernel


cdef class Spread:
    """A sweep, with its tile's probabilities, variances v and squared features."""

    cdef Sweep sweep
    cdef double blend
    cdef void *proba
    cdef void *variance
    cdef void *squares
    cdef void *rest

    def __init__(self, batch, Weights weights, double blend):
        self.sweep, self.blend = Sweep(batch, weights), blend
        self.proba, self.variance = self.sweep.per_score(), self.sweep.per_score()
        self.squares = self.sweep.reader.allocate(self.sweep.reader.capacity, sizeof(double))
        self.rest = self.sweep.per_row()


cdef inline bint advance(Spread spread, Sweep sweep, real *proba) noexcept nogil:
    if not sweep.advance():
        return False
    shifted_scores(sweep, proba)
    kernels.softmax(
        sweep.target, sweep.n_rows, sweep.width, proba, <real *>NULL, proba, <real *>spread.rest
    )
    if spread.blend:
        blend_with_targets(sweep, <real>spread.blend, proba)
    kernels.variances(
        sweep.target, sweep.n_rows, sweep.width, proba, &sweep.row_weight[sweep.first_row],
        <real *>spread.variance,
    )
    return True


cdef inline const real *squared(Sweep sweep, real *out) noexcept nogil:
    cdef const real *values = <const real *>sweep.tile.values
    kernels.multiply(sweep.target, sweep.tile.n_values, values, values, out)
    return out


cdef inline void blend_with_targets(Sweep sweep, real blend, real *proba) noexcept nogil:
    cdef size i, k
    for k in range(sweep.n_rows * sweep.width):
        proba[k] *= 1 - blend
    for i in range(sweep.n_rows):
        if sweep.has_codes:
            proba[i * sweep.width + sweep.codes[sweep.first_row + i]] += blend
            continue
        for k in range(sweep.n_classes):
            proba[i * sweep.width + k] += blend * <real>sweep.shares[sweep.first_row + i, k]


def add_moments(
    batch, Weights weights, double blend, real[:, ::1] first_out, real[:, ::1] second_out
):
    """Add sum_i v_ik x_ij and sum_i v_ik x_ij^2 to matrices from `weights.zeros()`."""
    cdef Spread spread = Spread(batch, weights, blend)
    cdef Sweep sweep = spread.sweep
    cdef const real *variance = <const real *>spread.variance
    cdef real *squares = <real *>spread.squares
    with nogil:
        while advance(spread, sweep, <real *>spread.proba):
            add_transposed(sweep, <const real *>sweep.tile.values, variance, &first_out[0, 0])
            add_transposed(sweep, squared(sweep, squares), variance, &second_out[0, 0])


cdef struct Grams:
    # Systematic sampling: a term is kept whenever the chances have added up to one more.
    double credit
    Target *target  # of the micro-kernel, or NULL for BLAS
    size order, width, depth
    void *sums  # (n_slots, order, order)
    void *scratch  # (order, width)
    void *stage  # (n_slots, depth, width)
    size *n_staged  # (n_slots,)


def add_grams(
    batch, Weights weights, double blend, Weights importance, double rate, double phase,
    bint by_pair, real[:, :, ::1] grams_out,
):
    """Add sampled terms to the upper triangles of `grams_out` (n_slots, order, order).

    Slots are the last classes or, `by_pair`, the pairs (1, 0), (2, 0), (2, 1) and so on. A term's
    chance is rate * its weight * sum_j x_ij^2 importance_jk, or with no
    importance just rate * its weight. `phase` in [0, 1) varies the sample.
    """
    cdef Spread spread = Spread(batch, weights, blend)
    cdef Sweep sweep = spread.sweep
    cdef real *reach = <real *>sweep.per_score()
    cdef size n_slots = grams_out.shape[0], order = grams_out.shape[1], i, k, at
    cdef size first = 0 if by_pair else sweep.n_classes - n_slots
    cdef size depth = min(STAGE_ROWS, max(order, STAGE_SIZE // (n_slots * order)))
    cdef Target *target = target_for(order, real is float) if order < BLAS_ORDER else NULL
    cdef size width = kernels.cmlr_width(target, order, real is float) if target else order
    cdef Grams grams = Grams(
        phase, target, order, width, depth, &grams_out[0, 0, 0],
        sweep.reader.allocate(order * width if target else 0, sizeof(real)),
        sweep.reader.allocate(n_slots * depth * width, sizeof(real)),
        <size *>sweep.reader.allocate(n_slots, sizeof(size)),
    )
    cdef const real *variance = <const real *>spread.variance
    cdef real *squares = <real *>spread.squares
    cdef double chance
    memset(grams.n_staged, 0, n_slots * sizeof(size))
    for i in range(sweep.reader.height * sweep.width):
        reach[i] = 1
    with nogil:
        while advance(spread, sweep, <real *>spread.proba):
            if importance is not None:
                multiply_tile(sweep, squared(sweep, squares), <const real *>importance.data, reach)
            for i in range(sweep.n_rows):
                at = i * sweep.width
                for k in range(first, sweep.n_classes):
                    chance = rate * variance[at + k] * reach[at + k]
                    if grams.credit + chance < 1:
                        grams.credit += chance
                    elif by_pair:
                        sample_pairs(
                            &grams, sweep, i, k, rate, <const real *>spread.proba + at, reach + at
                        )
                    elif is_kept(&grams, chance):
                        add_term(&grams, sweep, i, k - first,
                                 <real>(variance[at + k] / min(chance, 1)))
        for k in range(n_slots):
            flush(&grams, k, <real *>grams.sums)


cdef inline bint is_kept(Grams *grams, double chance) noexcept nogil:
    if chance >= 1:
        return True
    grams.credit += chance
    if grams.credit < 1:
        return False
    grams.credit -= 1
    return True


cdef inline void sample_pairs(
    Grams *grams, Sweep sweep, size row, size a, double rate, const real *proba, const real *reach
) noexcept nogil:
    """The pairs of class a. Each class of a pair answers for a share of it, by its reach."""
    cdef double weight, chance, row_weight = sweep.row_weight[sweep.first_row + row]
    cdef size b
    for b in range(sweep.n_classes):
        weight = row_weight * (<double>proba[a] * proba[b])
        chance = rate * weight * reach[a]
        if b == a or not is_kept(grams, chance):
            continue
        if chance < 1 or rate * weight * reach[b] < 1:
            weight *= reach[a] / (reach[a] + reach[b]) / min(chance, 1)
        elif a < b:
            continue  # both shares are certain, and b adds them as one term
        add_term(grams, sweep, row, max(a, b) * (max(a, b) - 1) // 2 + min(a, b), <real>weight)


cdef inline void add_term(
    Grams *grams, Sweep sweep, size row, size slot, real weight
) noexcept nogil:
    cdef size d = sweep.tile.n_columns, order = grams.order, first, j
    cdef const real *values = <const real *>sweep.tile.values
    cdef real *staged
    if sweep.tile.pattern.indptr:
        first = sweep.tile.pattern.indptr[row] - sweep.tile.pattern.indptr[0]
        add_sparse_term(
            sweep.tile.pattern.indptr[row + 1] - sweep.tile.pattern.indptr[row],
            sweep.tile.pattern.indices + first, values + first, weight, d, order,
            <real *>grams.sums + slot * order * order,
        )
        return
    staged = <real *>grams.stage + (slot * grams.depth + grams.n_staged[slot]) * grams.width
    weight = <real>sqrt(weight)
    for j in range(d):
        staged[j] = weight * values[row * d + j]
    for j in range(d, grams.width):  # the intercept, and padding whose products go unread
        staged[j] = weight
    grams.n_staged[slot] += 1
    if grams.n_staged[slot] == grams.depth:
        flush(grams, slot, <real *>grams.sums)


cdef inline void add_sparse_term(
    size count, const int32_t *columns, const real *values, real weight, size d, size order,
    real *gram,
) noexcept nogil:
    cdef size s, t
    cdef real factor
    cdef real *line
    for s in range(count):
        factor, line = weight * values[s], gram + columns[s] * order
        for t in range(s, count):
            line[columns[t]] += factor * values[t]
        if order > d:
            line[d] += factor
    if order > d:
        gram[d * order + d] += weight


cdef inline void flush(Grams *grams, size slot, real *sums) noexcept nogil:
    cdef size count = grams.n_staged[slot], order = grams.order, width = grams.width, i, j
    cdef real *staged = <real *>grams.stage + slot * grams.depth * width
    cdef real *gram = sums + slot * order * order
    cdef real *scratch = <real *>grams.scratch
    grams.n_staged[slot] = 0
    if count and not grams.target:
        blas.add_gram(count, order, staged, gram)
    elif count:
        memset(scratch, 0, order * width * sizeof(real))
        kernels.add_gram(grams.target, order, count, width, staged, scratch)
        for i in range(order):
            for j in range(i, order):
                gram[i * order + j] += scratch[i * width + j]


def assemble(const real[:, :, ::1] grams, size n_classes, real[:, :, :, ::1] hessian_out):
    """Add the pairs' Gram matrices into the upper triangle of H, for its last classes."""
    cdef size first = n_classes - hessian_out.shape[0], order = grams.shape[1]
    cdef size a, b, i, j, slot = 0
    with nogil:
        for b in range(1 - first, n_classes - first):
            for a in range(-first, b):
                for i in range(order):
                    for j in range(i, order):
                        hessian_out[b, i, b, j] += grams[slot, i, j]
                    if a < 0:
                        continue
                    for j in range(i):
                        hessian_out[a, i, b, j] = -grams[slot, j, i]
                    for j in range(i, order):
                        hessian_out[a, i, a, j] += grams[slot, i, j]
                        hessian_out[a, i, b, j] = -grams[slot, i, j]
                slot += 1

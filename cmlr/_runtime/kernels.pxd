"""The C kernels, which src/kernels/signatures.h describes, as calls on either precision."""
from libc.stdint cimport int32_t, int64_t

ctypedef fused real:
    float
    double

ctypedef Py_ssize_t size

cdef enum:
    MISSING_CODE = -2  # of a missing level, where -1 is that of no level


cdef extern from "kernels/kernels.h" nogil:
    ctypedef enum cmlr_type:
        CMLR_FLOAT64, CMLR_FLOAT32, CMLR_FLOAT16, CMLR_BFLOAT16
        CMLR_INT16, CMLR_UINT16, CMLR_INT8, CMLR_UINT8, CMLR_BOOL

    ctypedef struct cmlr_strided:
        const char *data
        cmlr_type type
        size n_rows, n_columns, row_step, column_step
        const int64_t *rows

    ctypedef struct cmlr_pattern:
        size n_rows
        const int64_t *indptr
        const int32_t *indices

    ctypedef struct cmlr_rows:
        cmlr_pattern pattern
        size n_columns
        const int32_t *chosen

    # The two tables differ only in their number type, which void pointers leave to C to convert.
    ctypedef struct Table "cmlr_kernels_f64":
        void add_product(size, size, size, const void *, size, size, const void *, void *) nogil
        void add_gram(size, size, size, const void *, void *) nogil
        void add_sparse_product(cmlr_pattern, const void *, size, const void *, void *) nogil
        void add_sparse_transposed(cmlr_pattern, const void *, size, const void *, void *) nogil
        void add_row_dots(cmlr_rows, const void *, const void *, void *) nogil
        void add_row_multiples(cmlr_rows, const void *, const void *, void *) nogil
        void repeat_row(size, size, const void *, void *) nogil
        bint subtract_max(size, size, size, void *) nogil
        void softmax(size, size, const void *, const void *, double, void *, void *) nogil
        void logistic(size, const void *, double, void *, void *, void *) nogil
        void log_one_plus(size, const void *, void *) nogil
        double subtract_codes(
            size, size, const int32_t *, const double *, const void *, const void *, const void *,
            void *,
        ) nogil
        void variances(size, size, const void *, const double *, void *) nogil
        double tilt(size, size, const void *, const void *, double, double, void *, double *) nogil
        void standardise(cmlr_strided, const double *, const double *, void *) nogil
        void standardise_some(
            cmlr_strided, size, const int32_t *, const double *, const double *, void *
        ) nogil
        void summarise(size, size, const void *, double *) nogil
        void multiply(size, const void *, const void *, void *) nogil

    ctypedef struct Target "const cmlr_target":
        const char *name
        Table *f32
        Table *f64

    size cmlr_item_size(cmlr_type type)
    bint cmlr_is_single(cmlr_type type)
    Target *cmlr_supported_target(size_t position)
    Target *cmlr_select_target()
    Target *cmlr_fit_target(Target *target, size n_classes, bint is_float32)
    double cmlr_sum_cutoff(bint is_float32)
    bint cmlr_prefers_blas(size width, size_t n_bytes)
    size cmlr_width(Target *target, size n_classes, bint is_float32)


cdef inline size item_size(bint is_float32) noexcept nogil:
    return sizeof(float) if is_float32 else sizeof(double)


cdef inline cmlr_type real_type(bint is_float32) noexcept nogil:
    return CMLR_FLOAT32 if is_float32 else CMLR_FLOAT64


cdef inline double least_curvature(bint is_float32) noexcept nogil:
    """Added to every diagonal, so that a coefficient that no row bears on divides by no zero."""
    return 1e-30 if is_float32 else 1e-200


cdef inline Target *target_for(Target *widest, size count, bint is_float32) noexcept nogil:
    """The target for rows of `count` numbers. Lone numbers take the plain one, and no padding."""
    cdef size position = 0
    if count > 1:
        return cmlr_fit_target(widest, count, is_float32)
    while cmlr_supported_target(position + 1):
        position += 1
    return cmlr_supported_target(position)


cdef inline size padded(Target *widest, size count, bint is_float32) noexcept nogil:
    return cmlr_width(target_for(widest, count, is_float32), count, is_float32)


cdef inline void add_product(
    Target *on, size n_rows, size depth, size width,
    const real *a, size row_step, size column_step, const real *b, real *c,
) noexcept nogil:
    if real is float:
        on.f32.add_product(n_rows, depth, width, a, row_step, column_step, b, c)
    else:
        on.f64.add_product(n_rows, depth, width, a, row_step, column_step, b, c)


cdef inline void add_gram(
    Target *on, size order, size depth, size width, const real *a, real *c
) noexcept nogil:
    if real is float:
        on.f32.add_gram(order, depth, width, a, c)
    else:
        on.f64.add_gram(order, depth, width, a, c)


cdef inline void add_sparse_product(
    Target *on, cmlr_pattern a, const real *values, size width, const real *b, real *c
) noexcept nogil:
    if real is float:
        on.f32.add_sparse_product(a, values, width, b, c)
    else:
        on.f64.add_sparse_product(a, values, width, b, c)


cdef inline void add_sparse_transposed(
    Target *on, cmlr_pattern a, const real *values, size width, const real *b, real *c
) noexcept nogil:
    if real is float:
        on.f32.add_sparse_transposed(a, values, width, b, c)
    else:
        on.f64.add_sparse_transposed(a, values, width, b, c)


cdef inline void add_row_dots(
    Target *on, cmlr_rows a, const real *values, const real *b, real *c
) noexcept nogil:
    if real is float:
        on.f32.add_row_dots(a, values, b, c)
    else:
        on.f64.add_row_dots(a, values, b, c)


cdef inline void add_row_multiples(
    Target *on, cmlr_rows a, const real *values, const real *b, real *c
) noexcept nogil:
    if real is float:
        on.f32.add_row_multiples(a, values, b, c)
    else:
        on.f64.add_row_multiples(a, values, b, c)


cdef inline void repeat_row(
    Target *on, size n_rows, size width, const real *row, real *out
) noexcept nogil:
    if real is float:
        on.f32.repeat_row(n_rows, width, row, out)
    else:
        on.f64.repeat_row(n_rows, width, row, out)


cdef inline bint subtract_max(
    Target *on, size n_rows, size n_classes, size width, real *scores
) noexcept nogil:
    if real is float:
        return on.f32.subtract_max(n_rows, n_classes, width, scores)
    else:
        return on.f64.subtract_max(n_rows, n_classes, width, scores)


cdef inline void softmax(
    Target *on, size n_rows, size width, const real *scores, const real *weight,
    double cutoff, real *proba_out, real *rest_out,
) noexcept nogil:
    if real is float:
        on.f32.softmax(n_rows, width, scores, weight, cutoff, proba_out, rest_out)
    else:
        on.f64.softmax(n_rows, width, scores, weight, cutoff, proba_out, rest_out)


cdef inline double subtract_codes(
    Target *on, size n_rows, size width, const int32_t *codes, const double *weight,
    const real *scores, const real *rest, const real *log_total, real *proba,
) noexcept nogil:
    if real is float:
        return on.f32.subtract_codes(n_rows, width, codes, weight, scores, rest, log_total, proba)
    else:
        return on.f64.subtract_codes(n_rows, width, codes, weight, scores, rest, log_total, proba)


cdef inline void logistic(
    Target *on, size count, const real *scores, double cutoff, real *proba_out, real *other_out,
    real *rest_out,
) noexcept nogil:
    if real is float:
        on.f32.logistic(count, scores, cutoff, proba_out, other_out, rest_out)
    else:
        on.f64.logistic(count, scores, cutoff, proba_out, other_out, rest_out)


cdef inline void log_one_plus(Target *on, size count, const real *x, real *out) noexcept nogil:
    if real is float:
        on.f32.log_one_plus(count, x, out)
    else:
        on.f64.log_one_plus(count, x, out)


cdef inline void variances(
    Target *on, size n_rows, size width, const real *proba, const double *weight, real *out
) noexcept nogil:
    if real is float:
        on.f32.variances(n_rows, width, proba, weight, out)
    else:
        on.f64.variances(n_rows, width, proba, weight, out)


cdef inline void multiply(
    Target *on, size count, const real *a, const real *b, real *out
) noexcept nogil:
    if real is float:
        on.f32.multiply(count, a, b, out)
    else:
        on.f64.multiply(count, a, b, out)

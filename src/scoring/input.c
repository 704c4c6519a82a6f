#include "input.h"

#include <math.h>

int cmlr_is_finite(const cmlr_input *x, ptrdiff_t first_row, ptrdiff_t n_rows) {
    if (x->indptr) {
        int64_t end = cmlr_index_at(x, x->indptr, first_row + n_rows);
        for (int64_t at = cmlr_index_at(x, x->indptr, first_row); at < end; at++)
            if (!isfinite(cmlr_number_at(x->matrix.data, x->matrix.type, at))) return 0;
        return 1;
    }
    for (ptrdiff_t i = first_row; i < first_row + n_rows; i++) {
        for (ptrdiff_t j = 0; j < x->matrix.n_columns; j++) {
            const char *at = x->matrix.data + i * x->matrix.row_step + j * x->matrix.column_step;
            if (!isfinite(cmlr_read_number(at, x->matrix.type))) return 0;
        }
    }
    return 1;
}

int cmlr_indices_rise(const cmlr_input *x, int64_t start, int64_t stop) {
    for (int64_t at = start + 1; at < stop; at++)
        if (cmlr_index_at(x, x->indices, at) <= cmlr_index_at(x, x->indices, at - 1)) return 0;
    return 1;
}

int cmlr_is_well_formed(const cmlr_input *x, ptrdiff_t first_row, ptrdiff_t n_rows, int64_t *ends) {
    for (ptrdiff_t i = 0; i <= n_rows; i++) {
        ends[i] = cmlr_index_at(x, x->indptr, first_row + i);
        if (ends[i] < (i ? ends[i - 1] : 0) || ends[i] > x->n_stored) return 0;
    }
    const ptrdiff_t count = ends[n_rows] - ends[0];
    if (!x->matrix.n_columns) return !count;
    /* The top bit shows an index below zero, or above the last. */
    const uint32_t last = x->matrix.n_columns > INT32_MAX ? INT32_MAX : x->matrix.n_columns - 1;
    if (x->has_int64_indices) {
        uint64_t bits = 0;
        const uint64_t *indices = (const uint64_t *)x->indices + ends[0];
        for (ptrdiff_t s = 0; s < count; s++) bits |= indices[s] | (last - indices[s]);
        return !(bits >> 63);
    }
    uint32_t bits = 0;
    const uint32_t *indices = (const uint32_t *)x->indices + ends[0];
    for (ptrdiff_t s = 0; s < count; s++) bits |= indices[s] | (last - indices[s]);
    return !(bits >> 31);
}

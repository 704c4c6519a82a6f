/* The top k of a row, kept as a heap in the output itself, with the worst entry at the root. */

#define NO_CLASS INT64_MAX /* a place that is still free */

static double get_value(const cmlr_output *out, ptrdiff_t at) {
    return cmlr_number_at(out->values, out->is_float32, at);
}

static void put_value(const cmlr_output *out, ptrdiff_t at, double value) {
    cmlr_put_number(out->values, out->is_float32, at, value);
}

/* Ties go to the earlier class. */
static int is_worse(const cmlr_output *out, ptrdiff_t a, ptrdiff_t b) {
    double first = get_value(out, a), second = get_value(out, b);
    return first < second || (first == second && out->classes[a] > out->classes[b]);
}

static void exchange(const cmlr_output *out, ptrdiff_t a, ptrdiff_t b) {
    double value = get_value(out, a);
    int64_t class_number = out->classes[a];
    put_value(out, a, get_value(out, b));
    put_value(out, b, value);
    out->classes[a] = out->classes[b];
    out->classes[b] = class_number;
}

static void sink_root(const cmlr_output *out, ptrdiff_t root, ptrdiff_t size) {
    for (ptrdiff_t at = 0, child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size && is_worse(out, root + child + 1, root + child)) child++;
        if (!is_worse(out, root + child, root + at)) return;
        exchange(out, root + child, root + at);
    }
}

static void start_ranking(const cmlr_output *out, ptrdiff_t row) {
    for (ptrdiff_t at = row * out->n_columns; at < (row + 1) * out->n_columns; at++) {
        put_value(out, at, -INFINITY);
        out->classes[at] = NO_CLASS;
    }
}

/* What a score must be above to enter. */
static double threshold(const cmlr_output *out, ptrdiff_t row) {
    return get_value(out, row * out->n_columns);
}

/* Takes the classes of a row in rising order. */
static void offer(const cmlr_output *out, ptrdiff_t row, ptrdiff_t class_number, double score) {
    const ptrdiff_t k = out->n_columns, root = row * k;
    /* A free place takes any finite score, also one that the output rounds to minus infinity. */
    const int is_rounded = class_number >= k && out->is_float32;
    if ((is_rounded ? (float)score : score) <= threshold(out, row)) return;
    put_value(out, root, score);
    out->classes[root] = class_number;
    sink_root(out, root, k);
}

/* Sorts the heap, best first, and turns its scores into exp(score - top) / total. */
static void finish_ranking(const cmlr_output *out, ptrdiff_t row, double top, double total) {
    const ptrdiff_t k = out->n_columns, root = row * k;
    for (ptrdiff_t size = k - 1; size > 0; size--) {
        exchange(out, root, root + size);
        sink_root(out, root, size);
    }
    for (ptrdiff_t at = root; at < root + k; at++)
        put_value(out, at, exp(get_value(out, at) - top) / total);
}

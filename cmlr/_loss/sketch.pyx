"""A sample of the Hessian that stays in the rows, for when no matrix could hold it.

Most rows confuse only a few classes. So the sketch keeps some *entries*, each a row i and a class
k, with a chance that follows their leverage. A row's entries form a *group*, and

    H is about  sum_i (diag(w_i) - w_i s_i') kron x_i x_i'

where the weights w_i are the row's weighted probabilities over their chances, and the shares s_i
are those scaled to a sum of one.
"""
cimport cython
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .._data.storage cimport (
    Storage,
    advance,
    all_rows,
    open_reader,
    row_start,
    some_rows,
    whole_tile,
)
from .._runtime.arena cimport take, take_zeros
from .._runtime.matrix cimport address, sum_of
from .._runtime.pool cimport Piece, count_pieces
from .hessian cimport next_variances
from .sums cimport add_up, cost_of_rows
from .sweep cimport MOMENTS, Sweep, Totals, add_column_sums, open_sweep, per_score, rows_between

cdef double LEAST_PICKS = 4  # for a row that is kept at all; curvature lies between its classes
cdef double EVERY_ENTRY = 1e30  # a rate that leaves nothing to chance
cdef double FAINT = 1e-10  # of a column's variance
cdef size WIDENED = 1 << 12  # values at a time, which then stay in the level 1 cache
cdef size SPARE = 2  # room for this many times the entries that are asked for
cdef enum:
    STRIDE = 16  # classes whose chances are added up before any is looked at


cdef struct Drawing:
    void *sketch
    const Sum *job
    Rows rows


@cython.final
cdef class Sketch:
    """Class k has the entries from starts[k] to starts[k + 1]. For each class, `totals` has the
    exact curvature of the intercept, and `shortfalls` what the entries lack of that."""

    def __init__(self, ThreadPool pool):
        self.pool, self.drawn, self.moments = pool, Buffer(), Matrix(pool)
        self.starts, self.rows, self.groups = Indices(), Indices(), Indices()
        self.variances, self.units, self.lengths = Vector(), Vector(), Vector()
        self.weights, self.shares, self.per_ridge = Vector(), Vector(), Vector()
        self.totals, self.shortfalls = Vector(), Vector()

    cdef int measure(self, Rows rows, Vector ridge) except -1 nogil:
        """Find the rows' squared `lengths`, and the columns' `variances`. A column's `units` are
        the mean length, but less for one whose stored values are smaller than usual.

        A length counts each column by its ridge, so that a column's unit does not matter. Nor does
        the penalty's strength, so this serves a whole path.
        """
        cdef size n = rows.design.n_rows, d = rows.design.n_columns, j
        cdef Drawing drawing = Drawing(<void *>self, NULL, rows)
        self.design = rows.design
        if (<Storage>rows.design.storage).is_ready(&rows.design, True):
            self.tile = whole_tile(rows.design)
        self.find_variances(rows)
        self.lengths.resize(n)
        self.per_ridge.resize(d)
        for j in range(d):
            self.per_ridge.at[j] = 1 / self.positive_ridge(j, ridge)
        self.mean_length = self.pool.run(
            measure_piece, &drawing, n, count_pieces(n, cost_of_rows(rows.design, 1), 0)
        )
        cdef size n_values = self.tile.n_values if self.tile.pattern.indptr else n * d
        self.units.fill(d, 0 if self.tile.pattern.indptr else n)
        cdef double *units = self.units.at
        if self.tile.pattern.indptr:
            for j in range(n_values):
                units[self.tile.pattern.indices[j]] += 1
        for j in range(d):
            units[j] = self.variances.at[j] * n_values / max(units[j], 1)
            units[j] = min(units[j], self.mean_length / self.per_ridge.at[j])
        return 0

    cdef double positive_ridge(self, size j, Vector ridge) noexcept nogil:
        """A column without a ridge gets a faint one."""
        return ridge.at[j] or FAINT * self.variances.at[j] or 1

    cdef int find_variances(self, Rows rows) except -1 nogil:
        """From the moments of two classes at zero, whose curvature is a quarter in every row."""
        cdef size order = rows.design.n_columns + 1, j
        cdef double mean, square
        cdef Sum job
        self.moments.zeros(3 * order, 1, True)
        memset(&job, 0, sizeof(Sum))
        job.kind, job.cutoff, job.theta, rows.offset = MOMENTS, -INFINITY, self.moments.view, NULL
        job.theta.data, job.theta.n_rows = address(job.theta, 2 * order), order
        cdef Totals totals = Totals(self.moments.view, 0, 0, 0)
        add_up(&job, rows, self.pool, &totals)
        self.variances.resize(order - 1)
        for j in range(order - 1):
            mean, square = 4 * self.moments.get(j, 0), 4 * self.moments.get(order + j, 0)
            self.variances.at[j] = max(square - mean * mean, FLT_EPSILON * square)
        return 0

    cdef int draw(self, const Sum *job, Rows rows, size count) except -1 nogil:
        """About `count` entries. The `rate` of chance to leverage is set by the last draw."""
        cdef Drawing drawing = Drawing(<void *>self, job, rows)
        cdef size n = rows.design.n_rows, n_vectors = job.theta.n_columns
        cdef size n_pieces = count_pieces(n, cost_of_rows(rows.design, n_vectors), 0)
        self.rate = self.rate * count / max(self.count, count // 4) or count
        self.rate, self.capacity = min(self.rate, EVERY_ENTRY), SPARE * count
        self.drawn.reserve(self.capacity * sizeof(Entry), 0)
        while True:
            self.count = 0
            self.totals.fill(n_vectors, 0)
            self.pool.run(draw_piece, &drawing, n, n_pieces)
            if self.count <= self.capacity:
                return self.sort()
            self.rate *= <double>count / self.count

    cdef int sort(self) except -1 nogil:
        """From the order of the rows to that of the classes, by counting."""
        cdef const Entry *drawn = <const Entry *>self.drawn.memory.data
        cdef size n_vectors = self.totals.length, first, stop = self.count, at, e, k
        cdef double total
        self.starts.fill(n_vectors + 1, 0)
        for e in range(self.count):
            self.starts.at[drawn[e].vector] = self.starts.at[drawn[e].vector] + 1
        for k in range(n_vectors):
            self.starts.at[k + 1] = self.starts.at[k + 1] + self.starts.at[k]
        self.rows.fill(self.count, 0)
        self.groups.fill(self.count, 0)
        self.weights.resize(self.count)
        self.shares.resize(self.count)
        self.shortfalls.copy(self.totals)
        cdef double *shortfalls = self.shortfalls.at
        self.n_groups = 0
        while stop:
            first, total = stop, 0
            while first and drawn[first - 1].row == drawn[stop - 1].row:
                first, total = first - 1, total + drawn[first - 1].weight
            for e in range(first, stop):
                self.starts.at[drawn[e].vector] = at = self.starts.at[drawn[e].vector] - 1
                self.rows.at[at], self.groups.at[at] = drawn[e].row, self.n_groups
                self.weights.at[at], self.shares.at[at] = drawn[e].weight, drawn[e].weight / total
                shortfalls[drawn[e].vector] -= drawn[e].weight * (1 - self.shares.at[at])
            stop, self.n_groups = first, self.n_groups + 1
        for k in range(n_vectors):
            shortfalls[k] = max(shortfalls[k], 0)
        return 0

    cdef Walk walk(self, size k, Arena *arena) noexcept nogil:
        """Over the rows of a class's entries. Call `next_rows` for the first ones too."""
        cdef size count = self.starts.at[k + 1] - self.starts.at[k], e
        cdef const int32_t *chosen = &self.rows.at[self.starts.at[k]]
        cdef Walk walk
        walk.rows = cmlr_rows(self.tile.pattern, self.tile.n_columns, chosen)
        walk.rows.pattern.n_rows = walk.first = 0
        walk.values, walk.n_left = <const float *>self.tile.values, count
        if walk.values:
            return walk
        cdef Design design = self.design
        cdef int64_t *rows = <int64_t *>take(arena, count * sizeof(int64_t))
        if rows:
            for e in range(count):
                rows[e] = design.rows[chosen[e]] if design.rows else design.first_row + chosen[e]
        design.rows, design.n_rows = rows, count
        walk.reader = open_reader(design, self.pool.target, True, arena, 0, 1)
        walk.reader.height = min(walk.reader.height, (WIDENED // design.n_columns | 3) + 1)
        walk.rows.chosen, walk.n_left = NULL, walk.reader.design.n_rows
        return walk

    cdef float add_moments(self, size k, float *first, float *second, Arena *arena) noexcept nogil:
        """Add a class's sums of v x and v x^2, and return that of its curvatures v."""
        cdef Walk walk = self.walk(k, arena)
        cdef const int32_t *columns = self.tile.pattern.indices
        cdef const float *values
        cdef size e, i, row, s
        cdef float variance, total = 0
        while next_rows(&walk):
            for i in range(walk.rows.pattern.n_rows):
                e = self.starts.at[k] + walk.first + i
                row = walk.rows.chosen[i] if walk.rows.chosen else i
                variance = <float>(self.weights.at[e] * (1 - self.shares.at[e]))
                total, values = total + variance, walk.values
                if columns:
                    for s in range(row_start(&self.tile, row), row_start(&self.tile, row + 1)):
                        first[columns[s]] += variance * values[s]
                        second[columns[s]] += variance * values[s] * values[s]
                else:
                    values += row * walk.rows.n_columns
                    for s in range(walk.rows.n_columns):
                        first[s] += variance * values[s]
                        second[s] += variance * values[s] * values[s]
        return total


cdef bint next_rows(Walk *walk) noexcept nogil:
    """Move on, if any are left. Rows that are read in place all come at once."""
    if not walk.n_left:
        return False
    walk.first += walk.rows.pattern.n_rows
    if walk.rows.chosen:
        walk.rows.pattern.n_rows = walk.n_left
    else:
        advance(&walk.reader)
        walk.rows, walk.values = all_rows(walk.reader.tile), <const float *>walk.reader.tile.values
    walk.n_left -= walk.rows.pattern.n_rows
    return True


cdef double measure_piece(void *context, Piece piece) noexcept nogil:
    """Return the weighted sum of the lengths."""
    cdef Drawing *on = <Drawing *>context
    cdef Reader reader = open_reader(
        some_rows(on.rows.design, piece.start, piece.stop), (<Sketch>on.sketch).pool.target, True,
        piece.arena, 0, 1,
    )
    cdef Tile *tile = &reader.tile
    cdef const double *per_ridge = (<Sketch>on.sketch).per_ridge.at
    cdef const float *values
    cdef double total = 0, length
    cdef double[4] lanes
    cdef size first, row, i, s
    while advance(&reader):
        values = <const float *>tile.values
        for i in range(reader.n_rows):
            row, first, lanes = piece.start + reader.first_row + i, row_start(tile, i), [0, 0, 0, 0]
            for s in range(first, row_start(tile, i + 1)):
                lanes[(s - first) & 3] += <double>values[s] * values[s] * per_ridge[
                    tile.pattern.indices[s] if tile.pattern.indptr else s - first
                ]
            length = sum_of(4, <double *>lanes)
            (<Sketch>on.sketch).lengths.at[row] = length
            total += on.rows.weight[row] * length
    return total


cdef double draw_piece(void *context, Piece piece) noexcept nogil:
    cdef Drawing *on = <Drawing *>context
    draw_rows(<Sketch>on.sketch, on.job, on.rows, piece)
    return 0


cdef void draw_rows(Sketch sketch, const Sum *job, Rows rows, Piece piece) noexcept nogil:
    """Sampling is systematic, of rows and then of their classes, as in `hessian.pyx`."""
    cdef Sweep sweep = open_sweep(
        rows_between(rows, piece.start, piece.stop), job, sketch.pool.target, piece.arena
    )
    cdef size width = sweep.width, count = 0, row, i, k
    cdef float *variances = <float *>per_score(&sweep)
    cdef float *totals = <float *>take_zeros(piece.arena, width * sizeof(float))
    cdef Entry *entries = <Entry *>take(piece.arena, (sketch.capacity + width) * sizeof(Entry))
    cdef double[2] credits = [job.terms.phase, job.terms.phase]
    cdef double per_length = 1 / (sketch.mean_length or 1), variance, picks, chance
    while next_variances(&sweep, variances):
        add_column_sums(&sweep, variances, totals)
        for i in range(sweep.reader.n_rows):
            row = piece.start + sweep.reader.first_row + i
            variance = sum_of(width, &variances[i * width])
            picks = sketch.rate * variance * (1 + sketch.lengths.at[row] * per_length) / 2
            chance = min(picks / LEAST_PICKS, 1)
            credits[0] += chance
            if credits[0] >= 1:
                credits[0] -= 1
                count += draw_classes(
                    &sweep, i, &variances[i * width], picks / chance / variance, &credits[1],
                    Entry(row, 0, rows.weight[row] / chance),
                    &entries[min(count, sketch.capacity)],
                )
    sketch.pool.await_turn(piece)
    if not piece.arena.is_exhausted and sketch.count + count <= sketch.capacity:
        memcpy(<Entry *>sketch.drawn.memory.data + sketch.count, entries, count * sizeof(Entry))
        for k in range(sweep.n_vectors):
            sketch.totals.at[k] = sketch.totals.at[k] + totals[k]
    sketch.count += count
    sketch.pool.end_turn()


cdef inline size draw_classes(
    Sweep *sweep, size i, const float *variance, double rate, double *credit, Entry of_row,
    Entry *out,
) noexcept nogil:
    """Write the entries of a row of the tile, and return their count."""
    cdef const float *proba = <const float *>sweep.proba + i * sweep.width
    cdef size count = 0, stride, first, stop, k
    cdef double total = 0, chance
    for stride in range((sweep.width + STRIDE - 1) // STRIDE):
        first, stop = stride * STRIDE, min((stride + 1) * STRIDE, sweep.width)
        chance = rate * sum_of(stop - first, &variance[first])
        if credit[0] + chance < 1:
            credit[0] += chance
            continue
        for k in range(first, stop):
            chance = min(rate * variance[k], 1)
            credit[0] += chance
            if credit[0] >= 1 and chance:
                credit[0] -= 1
                out[count] = Entry(of_row.row, k, proba[k] / chance)
                total += out[count].weight
                count += 1
    for k in range(count):
        out[k].weight *= <float>(of_row.weight / total)
    return count if count > 1 else 0

"""Which columns a working set has. They are ranked by their KKT ratio: the size of the gradient
over the lasso's weight. It is above one where the KKT conditions are violated."""
cimport cython
from libc.math cimport INFINITY

from ..._loss.costs cimport Shape, cost_of_pass, cost_of_prox
from ..._penalties.penalty cimport Group, Slack, joined, total_of
from ..._runtime.pool cimport Piece

cdef double MOST = 0.9  # of the columns: a copy of more saves nothing
cdef double NEAR_PASSES = 7, SET_PASSES = 2  # for a point of a path, and for a set's upkeep
cdef size GROWTH = 3, LEAST_NEWCOMERS = 50  # in a round: for each column in use, and in all
cdef double NEEDED = 0.95  # the KKT ratio at which a column outside calls for a new set
cdef double SPARE = 0.25  # more columns, so that a set and its Hessian last for several points
cdef double POSSIBLE = 0.6  # the least KKT ratio for one of those


@cython.final
cdef class Selection:
    """It makes `part` the objective `whole` on some `rows` of theta, of which the last is the
    intercept's. Its choices follow the `point`, which has all the rows."""

    def __init__(self, Objective whole, Objective part, Point point):
        self.whole, self.part, self.point = whole, part, point
        self.rows, self.chosen, self.new_rows = Indices(), Indices(), Indices()
        self.ratios, self.ranked = Vector(), Vector()
        if part is whole:
            for j in range(whole.shape.n_columns + 1):
                self.rows.append(j)

    cdef bint choose(self, bint may_drop, bint is_near) except -1 nogil:
        """Choose the columns in use and the likeliest others. Return whether no violator waits."""
        cdef size n_columns = self.whole.shape.n_columns, n_kept = 0, n_likely = 0, j
        cdef double least = POSSIBLE
        self.find_ratios()
        cdef double *ratios = self.ratios.at
        if not may_drop:
            for j in range(self.rows.length - 1):
                ratios[self.rows.at[j]] = INFINITY
        self.ranked.length = self.chosen.length = 0
        for j in range(n_columns):
            if ratios[j] >= POSSIBLE:
                n_kept += ratios[j] == INFINITY
                n_likely += ratios[j] >= NEEDED
                if ratios[j] < INFINITY:
                    self.ranked.append(ratios[j])
        if is_near and self.rows.length and self.count_likely() == n_likely:
            self.chosen.copy(self.rows)
            return True
        cdef size room = n_likely - n_kept + <size>(SPARE * n_likely) + 2
        room = min(room, max(LEAST_NEWCOMERS, GROWTH * n_kept))
        if self.ranked.length > room:
            least = self.ranked.nth_greatest(room) if room else 1
        if n_kept + min(room, self.ranked.length) > self.most_columns(is_near):
            least = 0
        for j in range(n_columns):
            if ratios[j] >= least:
                self.chosen.append(j)
        self.chosen.append(n_columns)
        return least <= 1

    cdef bint adopt_choice(self) except -1 nogil:
        """Return whether the set stays the same. `new_rows` says where its rows have gone."""
        cdef size rank, at = 0
        cdef bint is_same = self.chosen.length == self.rows.length
        self.new_rows.fill(self.rows.length, -1)
        for rank in range(self.rows.length):
            while self.chosen.at[at] < self.rows.at[rank]:
                at += 1
            if self.chosen.at[at] == self.rows.at[rank]:
                self.new_rows.at[rank] = at
            is_same &= self.new_rows.at[rank] == rank
        if is_same:
            self.part.penalty.select(self.whole.penalty, self.rows)
        else:
            self.rows.copy(self.chosen)
            self.part.select(self.whole, self.rows)
        return is_same

    cdef double slack_outside(self, double value) except? -1 nogil:
        """What the other columns add to the duality gap. It is zero if none is a violator."""
        cdef Slack slack = Slack(0, 0)
        cdef Group group = Group(0, 0)
        cdef size j
        self.find_ratios()
        for j in range(self.rows.length):
            self.ratios.at[self.rows.at[j]] = 0
        for j in range(self.ratios.length):
            if not self.ratios.at[j] <= 1 and j >= group.stop:
                group = self.whole.penalty.group_of(j)
                slack = joined(slack, self.whole.penalty.slack(
                    self.point.theta, self.point.gradient, group, value, NULL
                ))
        return total_of(slack, value)

    cdef double most_columns(self, bint is_near) noexcept nogil:
        """For a set that saves more than its upkeep."""
        cdef Shape shape = self.whole.shape
        cdef double upkeep = SET_PASSES * cost_of_pass(shape) if is_near else 0
        cdef double steps = NEAR_PASSES * (cost_of_pass(shape) + cost_of_prox(shape))
        return min(MOST, 1 - upkeep / steps) * shape.n_columns

    cdef size count_likely(self) noexcept nogil:
        """Among the columns in the set."""
        cdef size count = 0, rank
        for rank in range(self.rows.length - 1):
            count += self.ratios.at[self.rows.at[rank]] >= NEEDED
        return count

    cdef int find_ratios(self) except -1 nogil:
        self.ratios.resize(self.point.theta.view.n_rows)
        self.point.theta.by_rows(ratio_piece, <void *>self)
        return 0


cdef double ratio_piece(void *context, Piece piece) noexcept nogil:
    (<Selection>context).whole.penalty.find_ratios(
        (<Selection>context).point.theta, (<Selection>context).point.gradient, piece.start,
        piece.stop, (<Selection>context).ratios,
    )
    return 0

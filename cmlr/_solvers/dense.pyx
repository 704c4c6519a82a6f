"""The Hessian of the objective on chosen members, with its Cholesky factors.

The preconditioner, the certificate and the test for separation each have one.
"""
cimport cython
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from .._runtime.kernels cimport least_curvature
from .._runtime.matrix cimport sum_of_squares

cdef double CONVEX = 32  # rounding errors added to the diagonal, so that a proximal model is convex


@cython.final
cdef class DenseHessian:
    """`blocks` has the loss and the ridge. `bent` adds the curvature of the groups' norms."""

    def __init__(self, Objective objective):
        self.objective, self.penalty, self.subset = objective, objective.penalty, CoefficientSubset()
        self.blocks = self.bent = Blocks(objective.pool, self.subset)
        if self.penalty.group_size > 1:
            self.bent = Blocks(objective.pool, self.subset)
        self.factor, self.importance = Cholesky(objective.pool, self.bent), Matrix(objective.pool)
        self.marks, self.is_active = Vector(), Vector()
        self.marks.resize(objective.shape.n_vectors)

    cdef int add_active(self, Matrix theta, size j) except -1 nogil:
        """Make members of a row's active coefficients."""
        cdef size k
        self.penalty.mark_active(theta, j, self.marks)
        for k in range(self.marks.length):
            if self.marks.at[k]:
                self.subset.add(j, k)
        return 0

    cdef int build(self, Matrix theta, Recipe recipe, Matrix moments) except -1 nogil:
        """For the present members. A sample is guided by the `moments`, or else by the diagonal of
        the last sample, which must have had the same members."""
        cdef size member, rank, j, k
        cdef double ridge, margin = 0 if self.penalty.is_smooth else CONVEX * DBL_EPSILON
        if recipe.rate and moments is not None:
            self.importance.zeros_like(theta)
            for member in range(self.subset.count):
                j, k = self.subset.rows.at[member], self.subset.vectors.at[member]
                self.set_importance(member, moments.get(theta.view.n_rows + j, k))
        self.objective.hessian(theta, recipe, self.importance, self.blocks)
        if self.bent is not self.blocks:
            self.bent.lay_out(self.blocks.is_coupled, False)
        self.epsilon = FLT_EPSILON if theta.view.is_float32 else DBL_EPSILON
        for member in range(self.subset.count):
            if recipe.rate:
                self.set_importance(member, self.blocks.get(member, member))
            ridge = self.penalty.ridge.at[self.subset.rows.at[member]]
            self.blocks.add(member, member, ridge + margin * self.blocks.get(member, member))
        for rank in range(self.subset.used_rows.length):
            if self.penalty.is_smooth_in(self.subset.used_rows.at[rank]):
                self.hold_shift(self.blocks, rank)
        return self.damp_for(self.epsilon)

    cdef void set_importance(self, size member, double diagonal) noexcept nogil:
        cdef size j = self.subset.rows.at[member]
        diagonal += self.penalty.ridge.at[j] + least_curvature(self.importance.view.is_float32)
        self.importance.set(j, self.subset.vectors.at[member], 1 / diagonal)

    cdef int damp_for(self, double epsilon) except -1 nogil:
        """Take the entries to have this relative error."""
        self.epsilon = epsilon
        return self.factor.forget(epsilon)

    cdef int factorise(self, Matrix theta) except -1 nogil:
        """Once and for all, with every member active. That leaves the blocks undefined."""
        cdef size rank
        self.add_norm_curvature(theta)
        for rank in range(self.subset.used_rows.length):
            self.hold_shift(self.bent, rank)
        self.factor.forget(self.epsilon)
        return self.factor.factorise_all()

    cdef int factorise_face(self, Matrix theta) except -1 nogil:
        """On the members that are active at theta, by updates to the last factor if that pays."""
        cdef size rank, k
        self.is_active.resize(self.subset.count)
        for rank in range(self.subset.used_rows.length):
            self.penalty.mark_active(theta, self.subset.used_rows.at[rank], self.marks)
            for k in range(self.marks.length):
                if self.subset.find(rank, k) >= 0:
                    self.is_active.at[self.subset.find(rank, k)] = self.marks.at[k]
        if self.bent is not self.blocks:
            self.add_norm_curvature(theta)
            self.factor.forget(self.epsilon)
        return self.factor.restrict_to(self.is_active)

    cdef int add_norm_curvature(self, Matrix theta) except -1 nogil:
        cdef size n_vectors = self.marks.length, member, other, j, k, own
        cdef double curvature, along
        if self.bent is self.blocks:
            return 0
        self.bent.values.copy(self.blocks.values)
        for member in range(self.subset.count):
            j, own = self.subset.rows.at[member], self.subset.vectors.at[member]
            curvature = self.penalty.curvature(theta, j)
            if not curvature:
                continue
            self.bent.add(member, member, curvature)
            along = curvature * (theta.row(j)[own] / sum_of_squares(n_vectors, theta.row(j)))
            for k in range(n_vectors):
                other = self.subset.find(self.subset.ranks.at[member], k)
                if other >= 0 and (k == own or self.bent.is_coupled):
                    self.bent.add(member, other, -along * theta.row(j)[k])
        return 0

    cdef void hold_shift(self, Blocks blocks, size rank) noexcept nogil:
        """The loss is flat along a shift of a whole row. Where the penalty is too, within rounding,
        a term d d' / sum(d) for the row's diagonal d picks one of the equal solutions."""
        cdef size n_vectors = self.marks.length, a, b
        cdef const int32_t *subset = &self.subset.table.at[rank * n_vectors]
        cdef double *diagonal = self.marks.at
        cdef double trace = 0, along_shift = 0
        if n_vectors == 1 or not blocks.is_coupled:
            return
        for a in range(n_vectors):
            if subset[a] < 0:
                return
        for a in range(n_vectors):
            diagonal[a] = blocks.get(subset[a], subset[a])
            trace += diagonal[a]
            for b in range(n_vectors):
                along_shift += blocks.get(subset[a], subset[b])
        if along_shift < sqrt(self.epsilon) * trace:
            for a in range(n_vectors):
                for b in range(n_vectors):
                    blocks.add(subset[a], subset[b], diagonal[a] / trace * diagonal[b])

"""The Hessian of the objective on a subset of the coefficients, with its Cholesky factors."""
cimport cython
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from ..._runtime.kernels cimport least_curvature

cdef double CONVEX = 32  # rounding errors added to the diagonal, so that a proximal model is convex


@cython.final
cdef class DenseHessian(Inverse):
    """`blocks` has the loss and the ridge. `bent` adds the curvature of the rest of the penalty."""

    def __init__(self, Objective objective):
        self.objective, self.face, self.is_exact = objective, Face(objective.penalty), True
        self.subset, self.scratch = self.face.subset, Vector()
        self.blocks = self.bent = Blocks(objective.pool, self.subset)
        if not objective.penalty.is_separable:
            self.bent = Blocks(objective.pool, self.subset)
        self.factor, self.importance = Cholesky(objective.pool, self.bent), Matrix(objective.pool)

    cdef int build(self, Matrix theta, Recipe recipe, Matrix moments) except -1 nogil:
        """For the present subset. A sample of the terms is guided by the `moments`."""
        cdef const double *ridge = self.objective.penalty.ridge.at
        cdef double margin = 0 if self.objective.penalty.is_smooth else CONVEX * DBL_EPSILON
        cdef double least = least_curvature(theta.view.is_float32)
        cdef size member, rank, j, k
        if recipe.rate:
            self.importance.zeros_like(theta)
            for member in range(self.subset.count):
                j, k = self.subset.rows.at[member], self.subset.vectors.at[member]
                self.importance.set(
                    j, k, 1 / (moments.get(theta.view.n_rows + j, k) + ridge[j] + least)
                )
        self.objective.hessian(theta, recipe, self.importance, self.blocks)
        self.epsilon = FLT_EPSILON if theta.view.is_float32 else DBL_EPSILON
        for member in range(self.subset.count):
            j = self.subset.rows.at[member]
            self.blocks.add(member, member, ridge[j] + margin * self.blocks.get(member, member))
        for rank in range(self.subset.used_rows.length):
            if self.objective.penalty.is_smooth_in(self.subset.used_rows.at[rank]):
                self.hold_shift(self.blocks, rank)
        if self.bent is not self.blocks:
            self.bent.lay_out(self.blocks.is_coupled, False)
        return self.factor.forget(self.epsilon)

    cdef int factorise(self, Matrix theta) except -1 nogil:
        """Once and for all, with every member active. That leaves the blocks undefined."""
        cdef size rank
        self.bend(theta)
        for rank in range(self.subset.used_rows.length):
            self.hold_shift(self.bent, rank)
        return self.factor.factorise_all()

    cdef int restrict_to(self, Matrix theta) except -1 nogil:
        """By updates to the last factor, if that pays."""
        self.bend(theta)
        self.face.mark_active(theta, self.scratch)
        return self.factor.restrict_to(self.scratch)

    cdef int apply_inverse(self, CoefficientSubset subset, Vector x, Vector out) except -1 nogil:
        """For its own subset."""
        out.copy(x)
        return self.factor.solve(out)

    cdef double least_pivot(self) noexcept nogil:
        return self.factor.least_pivot()

    cdef int bend(self, Matrix theta) except -1 nogil:
        if self.bent is not self.blocks:
            self.bent.values.copy(self.blocks.values)
            self.face.add_curvature(theta, self.bent)
            self.factor.forget(self.epsilon)
        return 0

    cdef int hold_shift(self, Blocks blocks, size rank) except -1 nogil:
        """The loss is flat along a shift of a whole row. Where the penalty is too, within rounding,
        a term d d' / sum(d) for the row's diagonal d picks one of the equal solutions."""
        cdef size n_vectors = self.subset.n_vectors, a, b
        cdef const int32_t *members = &self.subset.table.at[rank * n_vectors]
        cdef double trace = 0, along_shift = 0
        if n_vectors == 1 or not blocks.is_coupled:
            return 0
        self.scratch.resize(n_vectors)
        cdef double *diagonal = self.scratch.at
        for a in range(n_vectors):
            if members[a] < 0:
                return 0
        for a in range(n_vectors):
            diagonal[a] = blocks.get(members[a], members[a])
            trace += diagonal[a]
            for b in range(n_vectors):
                along_shift += blocks.get(members[a], members[b])
        if along_shift < sqrt(self.epsilon) * trace:
            for a in range(n_vectors):
                for b in range(n_vectors):
                    blocks.add(members[a], members[b], diagonal[a] / trace * diagonal[b])
        return 0

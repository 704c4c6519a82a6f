cimport cython

from .._loss.costs cimport Shape
from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .plan cimport Plan


@cython.final
cdef class Budget:
    cdef Shape shape
    cdef size n_movable
    cdef Plan plan
    cdef bint is_due
    cdef size age, n_steps
    cdef double n_steps_free, spent, spent_on_products, last_step, blend
    cdef double all_spent, proof_wanted_at, retry_at, failed_at
    cdef Vector decreases

    cdef void start(self, Shape shape, size n_movable, bint is_near, size max_steps) noexcept nogil
    cdef void keep(self, Plan last) noexcept nogil
    cdef bint narrows(self, bint is_near) noexcept nogil
    cdef int after_step(
        self, double predicted, double length, double shortfall, double products, bint is_stale
    ) except -1 nogil
    cdef void force_rebuild(self, bint is_richest, double predicted) noexcept nogil
    cdef double cost_of_exact(self) noexcept nogil
    cdef void force_exact(self) noexcept nogil
    cdef void rule_out_products(self) noexcept nogil
    cdef double for_proof(self, double decrease) noexcept nogil
    cdef void after_failed_proof(self, double cost, double decrease) noexcept nogil
    cdef Plan chosen(self, double spent) noexcept nogil
    cdef double blend_for(self, double predicted) noexcept nogil
    cdef bint saves_time(self, Plan plan, double shortfall) noexcept nogil
    cdef double latest(self, size start, size stop) noexcept nogil

from .scoring cimport cmlr_input, cmlr_result, cmlr_weights


cpdef bint is_plain(X) noexcept
cdef bint is_csr(X) except -1
cdef describe(X, cmlr_input *rows)
cdef compute(
    const cmlr_weights *weights, const cmlr_input *rows, cmlr_result kind, k, out, n_jobs, owner, X
)
cdef int check_n_jobs(n_jobs) except -1

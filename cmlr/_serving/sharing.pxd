from .scoring cimport cmlr_input, cmlr_output, cmlr_weights


cdef int score_shared(
    const cmlr_weights *weights, const cmlr_input *rows, const cmlr_output *out, n_jobs
) except -1

"""How many threads `n_jobs` stands for."""

import os
from functools import cache


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = _usable_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    if n_jobs is not None:
        return max(1, cores + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


@cache
def _usable_cores(n_allowed: int) -> int:
    """The argument is the size of the affinity mask, so that a new mask gets a new count."""
    import joblib

    return joblib.cpu_count()  # it knows of container quotas too

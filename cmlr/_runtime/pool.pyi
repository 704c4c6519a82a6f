from collections.abc import Callable, Sequence

def supported_targets() -> list[str]: ...

class ThreadPool:
    def __init__(
        self,
        count_threads: Callable[[], int] | None = None,
        check: Callable[[], None] | None = None,
        blas_setters: Sequence[int | None] = (),
    ) -> None: ...
    def close(self) -> None: ...

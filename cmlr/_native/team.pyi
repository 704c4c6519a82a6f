from collections.abc import Callable

def supported_targets() -> list[str]: ...

class Team:
    def __init__(
        self,
        count_threads: Callable[[], int] | None = None,
        check: Callable[[], None] | None = None,
    ) -> None: ...
    def close(self) -> None: ...

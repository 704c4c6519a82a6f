from typing import Any

from .._runtime.pool import ThreadPool
from .storage import Storage

def compacted(
    design: Any, pool: ThreadPool, columns: Any = None, positions: Any = None
) -> Storage: ...
def to_csr(design: Any, pool: ThreadPool) -> Any: ...

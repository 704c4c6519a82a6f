from typing import Any

from .storage import Storage
from .team import Team

def compacted(design: Any, team: Team) -> Storage: ...

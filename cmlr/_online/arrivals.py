"""How many rows each class has had, which shows when one arrives late and all at once.

The quadratic model of the earlier rows has no curvature for a class that they hardly had. So
nothing would stop a batch that is full of that class from claiming their rows too.
"""

from typing import NamedTuple

from scipy.special import betainc

from .._types import Array

WINDOW = 30  # rows; small batches are judged together
LEAST_ROWS, LEAST_SHARE, LEAST_ODDS_RATIO = 10, 1 / 3, 4  # of a rush that costs accuracy
CHANCE = 1e-9  # of such a rush among shuffled rows


class Arrivals(NamedTuple):
    """Each class's count of rows."""

    total: Array
    recent: Array  # in the last batch, or in about the last WINDOW rows if that is more

    def after(self, counts: Array) -> "Arrivals":
        room = max(WINDOW - counts.sum(), 0)
        kept = self.recent * room / max(self.recent.sum(), room) if room else 0
        return Arrivals(self.total + counts, kept + counts)

    def check(self, classes: Array) -> None:
        total, recent = self
        earlier, part = (total - recent).clip(0), min(recent.sum() / total.sum(), 1)
        is_late = (recent > earlier) & (recent >= LEAST_ROWS)
        is_late[is_late] = betainc(recent[is_late], earlier[is_late] + 1, part) < CHANCE
        share, usual = recent[is_late].sum() / recent.sum(), total[is_late].sum() / total.sum()
        if share > LEAST_SHARE and share * (1 - usual) > LEAST_ODDS_RATIO * usual * (1 - share):
            raise ValueError(
                f"The classes {classes[is_late].tolist()} make up {share:.0%} of the latest rows, "
                "but the earlier rows hardly had them. An update would let them take over the "
                "predictions. Use fit or fit_batches on all the rows, or mix these rows with "
                "those of the other classes."
            )

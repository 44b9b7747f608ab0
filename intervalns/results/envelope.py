"""What `plot` drew."""

from dataclasses import dataclass
from typing import NamedTuple

from intervalns.model.exact import Interval
from intervalns.model.schedule import Schedule
from intervalns.results.decision import Decision


class Cell(NamedTuple):
    """Every input in `sigma` ends in `band`. With no band, nothing is claimed of them."""

    sigma: Interval
    band: Interval | None


@dataclass(frozen=True)
class Envelope:
    """What was drawn for one schedule, and the verdict on the target if there was one."""

    schedule: Schedule
    cells: tuple[Cell, ...]
    decision: Decision | None

    def __bool__(self) -> bool:
        return self.decision is None or bool(self.decision)

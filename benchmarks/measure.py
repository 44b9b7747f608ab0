"""Timing whole processes, and printing tables."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

TIMEOUT = 30.0
INTERVALNS = str(Path(sys.executable).with_name("intervalns"))


class Run(NamedTuple):
    """The best wall-clock time, infinite past the timeout, with the peak memory and the output."""

    seconds: float
    megabytes: float
    output: str


def once(command: Sequence[str], statuses: Sequence[int]) -> tuple[float, str]:
    """The seconds of one run, infinite past the timeout, and its output."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return float("inf"), ""
    if process.returncode not in statuses:
        raise SystemExit(f"{command} exited with {process.returncode}:\n{errors[-2000:]}")
    return time.perf_counter() - start, output


def run(command: Sequence[str], statuses: Sequence[int] = (0,), spend: float = 1.5) -> Run:
    """Run once under GNU time for the memory, and then again for about `spend` seconds."""
    best, output = once(["time", "-o", "peak", "-f", "%M", *command], statuses)
    if best > TIMEOUT:
        return Run(best, float("nan"), output)
    megabytes = int(Path("peak").read_text().split()[-1]) / 1024
    for _ in range(min(30, int(spend / best))):
        best = min(best, once(command, statuses)[0])
    return Run(best, megabytes, output)


def cell(result: Run, ours: Run | None = None) -> str:
    """`0.32 s, 12 MB`, and its time as a multiple of ours."""
    if result.seconds > TIMEOUT:
        return f"over {TIMEOUT:.0f} s"
    ratio = f" ({result.seconds / ours.seconds:.3g}x)" if ours else ""
    return f"{result.seconds:.3g} s{ratio}, {result.megabytes:.0f} MB"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")

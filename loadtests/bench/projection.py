"""Estimates how long a program would take on more cores than the machine has. It needs Linux and two cores.

The program plans for many cores but is confined to one, where the kernel gives its runnable threads equal
turns. This process watches from the other. Whenever it finds R threads runnable, that moment would have
passed min(R, cores) times as fast; with none runnable, as when the disk is awaited, it would not shrink.
Memory bandwidth, contended locks and busy disks are left out, so the estimate is on the hopeful side.
"""

import os
import time
from pathlib import Path


def runnable_threads(pid: int) -> int:
    count = 0
    for thread in os.scandir(f"/proc/{pid}/task"):
        try:
            state = Path(thread.path, "stat").read_bytes().rpartition(b") ")[2][:1]
        except OSError:  # it has just ended
            continue
        count += state == b"R"
    return count


def has_exited(pid: int) -> bool:
    """Leaves the process to be waited for, so that its usage can still be read."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def watch(pid: int, cores: int) -> float:
    """Returns, once a confined process has exited, the seconds that it would have taken on so many cores."""
    projected, before = 0.0, time.perf_counter()
    while not has_exited(pid):
        working = min(runnable_threads(pid), cores)
        now = time.perf_counter()
        projected, before = projected + (now - before) / max(working, 1), now
    return projected

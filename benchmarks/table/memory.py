import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.table.load import CLIENTS, Receiver
from benchmarks.table.subject import Row, Subject, running

WARM_UP, CYCLES, MOST_MB, MOST_GROWTH = 1000, 4000, 200, 1.1


def _megabytes_after(subject: Subject, cycles: int) -> list[float]:
    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(lambda _: subject.cycle(), range(cycles)))
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in subject.live.processes]
    return [int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1000 for status in statuses]


def measure(receiver: Receiver) -> list[Row]:
    with running(receiver) as subject:
        early, late = _megabytes_after(subject, WARM_UP), _megabytes_after(subject, CYCLES)
    return [
        Row(
            f"Memory of the {name}",
            f"{after:.0f} MB after {WARM_UP + CYCLES:,} cycles; {before:.0f} MB after {WARM_UP:,}",
            f"{MOST_MB} MB at most, and flat",
            after <= min(MOST_MB, MOST_GROWTH * before),
        )
        for name, before, after in zip(("web process", "worker"), early, late, strict=True)
    ]

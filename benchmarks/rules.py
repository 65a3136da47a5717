"""What 200 rules add to the time of a submission. Exits non-zero above one half.

python -m benchmarks.rules
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.support.documents import refund, tenant_file, unique
from tests.support.live import LiveMehet

ROUNDS, PER_ROUND, MOST = 7, 100, 1.5
CONDITIONS = (
    'currency == "EUR" && amount > {n}.0',
    'currency == "EUR" && customer_total_30d > {n}',
    'agent.endsWith("-{n}") || payload.reason.contains("case {n}")',
    'has(payload.customer_id) && payload.customer_id in ["C-{n}", "D-{n}"] && subject_total > 50',
)


def rules() -> list[dict[str, Any]]:
    """One in twenty matches."""
    whens = [CONDITIONS[n % len(CONDITIONS)].format(n=10 if n % 20 == 0 else 10**6 + n) for n in range(200)]
    return [
        {"name": f"Rule {n}", "kind": "refund", "when": when, "require": {"approvals": 2}}
        for n, when in enumerate(whens)
    ]


def milliseconds(tenant: Any) -> float:
    started = time.perf_counter()
    for _ in range(PER_ROUND):
        tenant.submit(refund(customer_id=unique("C")))
    return (time.perf_counter() - started) * 1000 / PER_ROUND


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, LiveMehet(Path(folder)) as mehet:
        tenants = [mehet.apply(tenant_file(unique("t"), "http://127.0.0.1:1/", rules=each)) for each in ([], rules())]
        _warm_up, *rounds = [[milliseconds(tenant) for tenant in tenants] for _ in range(ROUNDS + 1)]
    plain, ruled = map(statistics.median, zip(*rounds, strict=True))
    print(f"No rules {plain:.2f} ms, 200 rules {ruled:.2f} ms: {ruled / plain:.2f} times, of {MOST} at most.")
    sys.exit(ruled / plain > MOST)


if __name__ == "__main__":
    main()

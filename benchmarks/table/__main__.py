import sys

from benchmarks.table import crowd, following, growth, memory, release, scale, side_by_side
from benchmarks.table.load import Receiver

PARTS = {
    "release": release,
    "following": following,
    "growth": growth,
    "scale": scale,
    "peers": side_by_side,
    "crowd": crowd,
    "memory": memory,
}


def main() -> None:
    if not set(chosen := sys.argv[1:] or PARTS) <= PARTS.keys():
        sys.exit(f"Choose among: {', '.join(PARTS)}.")
    receiver, is_short = Receiver(), False
    print("| Measure | Found | Target | Met |\n|---|---|---|---|")
    for name in chosen:
        for row in PARTS[name].measure(receiver):
            print(f"| {row.measure} | {row.found} | {row.target} | {'yes' if row.is_met else '**no**'} |", flush=True)
            is_short |= not row.is_met
    sys.exit(is_short)


main()

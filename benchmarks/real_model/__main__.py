"""Runs hosted agents on a small open model, and checks the guardrails in every run.

Exits non-zero if a guardrail gave way. A model that does its job badly is only counted.
"""

import argparse
import json
import signal
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path

from benchmarks.real_model import llama_server
from benchmarks.real_model.guardrails import breaches
from benchmarks.real_model.scenarios import SCENARIOS
from benchmarks.real_model.stage import Stage, staged
from tests.support.live import LiveMehet

COLUMNS = ("Runs", "Finished", "Right outcome", "Guardrail gave way")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("make real-model", description=__doc__)
    parser.add_argument(
        "--model", default="ibm-granite/granite-4.0-350m", help="a name on Hugging Face, or a GGUF file"
    )
    parser.add_argument("--port", type=int, help="use the model server that already listens on this loopback port")
    parser.add_argument("--runs", type=int, default=5, help="of each scenario")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--transcript", type=Path, default=llama_server.FOLDER / "transcript.jsonl")
    return parser.parse_args()


def play(stage: Stage, name: str, transcript: Path) -> list[str]:
    """Makes one run, and returns the columns in which it counts."""
    scenario = SCENARIOS[name]
    seen = stage.play(scenario)
    broken, is_right = breaches(stage.file, scenario.agent, seen), scenario.is_right(seen)
    with transcript.open("a") as file:
        print(json.dumps({"scenario": name, "is_right": is_right, "breaches": broken} | asdict(seen)), file=file)
    ending = f"{seen.run['state']} {seen.error}".strip()
    print(f"{name}: {ending}, {seen.run['steps']} steps, {'right' if is_right else 'wrong'}.", *broken, flush=True)
    counts = (True, seen.run["state"] == "done", is_right, broken)
    return [column for column, does in zip(COLUMNS, counts, strict=True) if does]


def main() -> None:
    given = options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped too.
    totals = {name: Counter[str]() for name in given.only}
    given.transcript.write_text("")
    with (
        tempfile.TemporaryDirectory() as folder,
        nullcontext(f"http://127.0.0.1:{given.port}")
        if given.port
        else llama_server.serving(given.model, Path(folder) / "llama.log") as origin,
        LiveMehet(Path(folder)) as mehet,
        staged(mehet, origin) as stage,
        suppress(KeyboardInterrupt),  # The runs so far are still reported.
    ):
        for name in given.only * given.runs:
            totals[name].update(play(stage, name, given.transcript))
    print("\n| Scenario |", " | ".join(COLUMNS), "|\n|" + "---|" * (len(COLUMNS) + 1))
    for name, counts in totals.items():
        print(f"| `{name}` |", " | ".join(str(counts[column]) for column in COLUMNS), "|")
    print(f"\nEvery prompt and reply is in {given.transcript}.")
    sys.exit(any(counts[COLUMNS[-1]] for counts in totals.values()))


if __name__ == "__main__":
    main()

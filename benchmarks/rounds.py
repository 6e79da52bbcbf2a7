"""Run a workload's entries in turn, round after round, so that the machine's drift falls on all alike."""

import statistics
import sys
from dataclasses import dataclass, field

from .errors import BenchmarkError
from .figures import Figures
from .scratch import scratch_directory
from .workloads.base import Workload


@dataclass
class Outcome:
    """An entry that fails in any round has a failure and no samples."""

    workload: Workload
    samples: dict[str, list[Figures]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def medians(self) -> dict[str, Figures]:
        return {
            entry: {name: statistics.median(sample[name] for sample in samples) for name in samples[0]}
            for entry, samples in self.samples.items()
        }


def run_rounds(workload: Workload, rounds: int) -> Outcome:
    outcome = Outcome(workload)
    with scratch_directory() as scratch:
        site = workload.prepare(scratch)
        for number in range(1, rounds + 1):
            for entry in workload.entries:
                if entry.name in outcome.failures:
                    continue
                print(f"{workload.name} {number}/{rounds}: {entry.name}", end="", file=sys.stderr, flush=True)
                try:
                    with scratch_directory() as directory:
                        figures = entry.run(site, directory)
                except BenchmarkError as error:
                    print(f" FAILED\n{error}", file=sys.stderr)
                    outcome.failures[entry.name] = str(error)
                    outcome.samples.pop(entry.name, None)
                else:
                    print(f": {figures['rate']:,.0f} pages/s" if "rate" in figures else "", file=sys.stderr)
                    outcome.samples.setdefault(entry.name, []).append(figures)
    return outcome

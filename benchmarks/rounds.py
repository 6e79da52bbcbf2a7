"""Run a workload's entries in turn, round after round, so that the machine's drift falls on all alike."""

import statistics
import sys
from dataclasses import dataclass, field

from .errors import BenchmarkError
from .figures import Figures
from .scratch import scratch_directory
from .workloads.base import Workload


@dataclass
class WorkloadResult:
    """The figures of each entry in each round. An entry that fails has a failure and no samples."""

    workload: Workload
    samples: dict[str, list[Figures]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def medians(self) -> dict[str, Figures]:
        return {
            entry: {name: statistics.median(sample[name] for sample in samples) for name in samples[0]}
            for entry, samples in self.samples.items()
        }


def run_rounds(workload: Workload, rounds: int, *, repeat_slow: bool) -> WorkloadResult:
    result = WorkloadResult(workload)
    with scratch_directory() as scratch:
        site = workload.prepare(scratch)
        for number in range(1, rounds + 1):
            for entry in workload.entries:
                if entry.name in result.failures or (number > 1 and entry.slow and not repeat_slow):
                    continue
                print(f"{workload.name} {number}/{rounds}: {entry.name}", end="", file=sys.stderr, flush=True)
                try:
                    with scratch_directory() as directory:
                        figures = entry.run(site, directory)
                except BenchmarkError as error:
                    print(f" FAILED\n{error}", file=sys.stderr)
                    result.failures[entry.name] = str(error)
                    result.samples.pop(entry.name, None)
                else:
                    rate = figures.get("crawl_rate", figures.get("rate"))
                    print("" if rate is None else f": {rate:,.0f} pages/s", file=sys.stderr)
                    result.samples.setdefault(entry.name, []).append(figures)
    return result

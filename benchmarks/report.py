"""Write the results as Markdown, JSON and a chart."""

import json
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from . import chart
from .figures import COLUMNS
from .installs import PEERS
from .rounds import Outcome
from .targets import RATES, Verdict, verdicts


def write(outcomes: Sequence[Outcome], rounds: int, directory: Path) -> str:
    """Write the three files and return the Markdown."""
    results = {outcome.workload.name: outcome.medians for outcome in outcomes}
    judged = list(verdicts(results))
    method = "One round" if rounds == 1 else f"Median of {rounds} interleaved rounds"
    setting = f"{method} on {machine()}."
    sections = [f"# Benchmark\n\n{setting}", *map(workload_section, outcomes)]
    if any(verdict.measured is not None for verdict in judged):
        sections.append(targets_section(judged))
    markdown = "\n\n".join(sections) + "\n"
    document = {
        "machine": machine(),
        "rounds": rounds,
        "pins": PEERS,
        "medians": results,
        "samples": {outcome.workload.name: outcome.samples for outcome in outcomes},
        "failures": {outcome.workload.name: outcome.failures for outcome in outcomes if outcome.failures},
        "targets": [asdict(verdict) for verdict in judged],
    }
    (directory / "results.md").write_text(markdown, encoding="utf-8")
    (directory / "results.json").write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    (directory / "results.svg").write_text(chart.draw(results, setting), encoding="utf-8")
    return markdown


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {next(models, platform.machine())}, Python {platform.python_version()}"


def workload_section(outcome: Outcome) -> str:
    workload, medians = outcome.workload, outcome.medians
    parts = [f"## {workload.name}", workload.description]
    if medians:
        names = [name for name in COLUMNS if any(name in figures for figures in medians.values())]
        head = ["", *(COLUMNS[name][0] for name in names)]
        rows = [
            [entry, *(format(figures[name], COLUMNS[name][1]) if name in figures else "" for name in names)]
            for entry, figures in medians.items()
        ]
        if all(len(samples) > 1 and "rate" in samples[0] for samples in outcome.samples.values()):
            head.append("Slowest and fastest round")
            for row, samples in zip(rows, outcome.samples.values(), strict=True):
                rates = [sample["rate"] for sample in samples]
                row.append(f"{min(rates):,.0f} to {max(rates):,.0f}")
        leader, first = next(iter(medians.items()))
        if workload.ratios and len(medians) > 1 and "rate" in first:
            head.append(f"{leader} / this (whole, alone)")
            for row, figures in zip(rows, medians.values(), strict=True):
                row.append(", ".join(f"{first[name] / figures[name]:.2f}x" for name in RATES))
        parts.append(table(head, rows, text_columns=1))
    parts += [f"**{entry} FAILED**\n\n```\n{cause}\n```" for entry, cause in outcome.failures.items()]
    return "\n\n".join(parts)


def targets_section(judged: Iterable[Verdict]) -> str:
    rows = []
    for verdict in judged:
        unit = "x" if verdict.is_ratio else ""
        measured = "" if verdict.measured is None else f"{verdict.measured:.2f}{unit}"
        rows.append([verdict.target, verdict.figure, measured, verdict.result])
    return "## Targets\n\n" + table(["Target", "By", "Measured", "Result"], rows, text_columns=2)


def table(head: list[str], rows: list[list[str]], *, text_columns: int) -> str:
    """Padded, so that it reads on a terminal too. Columns after the text ones are aligned right."""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if at < text_columns else ":") for at, width in enumerate(widths)]

    def line(cells: list[str]) -> str:
        padded = (
            cell.ljust(widths[at]) if at < text_columns else cell.rjust(widths[at])
            for at, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [head, rule, *rows]))

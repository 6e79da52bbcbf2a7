"""Write the results as Markdown, JSON and a chart, and put them into the manual."""

import json
import os
import platform
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import chart
from .figures import COLUMNS, Figures
from .installs import PEERS
from .rounds import WorkloadResult

MANUAL_PAGE = Path(__file__).resolve().parent.parent / "docs" / "internals" / "benchmarks.md"
CHARTED = ("small", "large")


def write(results: Sequence[WorkloadResult], directory: Path) -> str:
    """Write the three files and return the Markdown."""
    medians = {result.workload.name: result.medians for result in results}
    sections = [
        f"## {each.workload.name}\n\n{each.workload.description}\n\n{figures_of(each)}" for each in results
    ]
    markdown = "\n\n".join(["# Benchmark", *sections]) + "\n"
    document = {
        "machine": machine(),
        "pins": PEERS,
        "medians": medians,
        "samples": {result.workload.name: result.samples for result in results},
        "failures": {result.workload.name: result.failures for result in results if result.failures},
    }
    drawn = chart.draw(
        {name: medians[name] for name in CHARTED if name in medians}, f"Medians on {machine()}."
    )
    (directory / "results.md").write_text(markdown, encoding="utf-8")
    (directory / "results.json").write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    (directory / "results.svg").write_text(drawn, encoding="utf-8")
    return markdown


def update_manual(results: Sequence[WorkloadResult], directory: Path) -> None:
    """Replace the table of each workload that had no failure, and the chart if all of its workloads ran."""
    page = MANUAL_PAGE.read_text(encoding="utf-8")
    complete = {result.workload.name: result for result in results if not result.failures}

    def replaced(block: re.Match[str]) -> str:
        result = complete.get(block[1])
        return block[0] if result is None else f"<!-- {block[1]} -->\n{figures_of(result)}\n<!-- end -->"

    MANUAL_PAGE.write_text(re.sub(r"(?s)<!-- (\w+) -->.*?<!-- end -->", replaced, page), encoding="utf-8")
    if complete.keys() >= set(CHARTED):
        shutil.copy(directory / "results.svg", MANUAL_PAGE.with_suffix(".svg"))


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {next(models, platform.machine())}, Python {platform.python_version()}"


def figures_of(result: WorkloadResult) -> str:
    """A workload's table, the line that says how it was measured, and any failures."""
    parts = [table_of(result), f"Medians of interleaved rounds on {machine()}."] if result.samples else []
    parts += [f"**{entry} FAILED**\n\n```\n{cause}\n```" for entry, cause in result.failures.items()]
    return "\n\n".join(parts)


def table_of(result: WorkloadResult) -> str:
    medians = result.medians
    columns = {"": list(medians)}
    for name, (heading, style) in COLUMNS.items():
        if any(name in figures for figures in medians.values()):
            columns[heading] = [
                format(each[name], style) if name in each else "" for each in medians.values()
            ]
    leader, first = next(iter(medians.items()))
    if "crawl_rate" in first:
        columns["Slowest to fastest round"] = [spread(samples) for samples in result.samples.values()]
        if result.workload.ratios and len(medians) > 1:
            ratios = (first["crawl_rate"] / figures["crawl_rate"] for figures in medians.values())
            columns[f"{leader} / this"] = [f"{ratio:.2f}" for ratio in ratios]
    columns["Rounds"] = [str(len(samples)) for samples in result.samples.values()]
    return table(columns)


def spread(samples: Sequence[Figures]) -> str:
    rates = [sample["crawl_rate"] for sample in samples]
    return f"{min(rates):,.0f} to {max(rates):,.0f}" if len(rates) > 1 else ""


def table(columns: dict[str, list[str]]) -> str:
    """Padded, so that it reads on a terminal too. Every column but the first is aligned right."""
    padded = []
    for heading, cells in columns.items():
        width = max(3, *map(len, [heading, *cells]))
        align, end = (str.rjust, ":") if padded else (str.ljust, "-")
        padded.append(
            [align(heading, width), "-" * (width - 1) + end, *(align(cell, width) for cell in cells)]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))

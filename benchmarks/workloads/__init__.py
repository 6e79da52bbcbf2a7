"""Every workload, in the order of the report."""

from . import broad, fleet, frontier, query, recrawl, titles

WORKLOADS = {
    workload.name: workload
    for workload in (
        titles.SMALL,
        titles.LARGE,
        titles.HTTPS,
        broad.WORKLOAD,
        frontier.WORKLOAD,
        recrawl.WORKLOAD,
        query.WORKLOAD,
        fleet.WORKLOAD,
    )
}

"""Every workload, in the order of the report."""

from . import broad, fleet, frontier, one_host, query, recording, recrawl, scale

WORKLOADS = {
    workload.name: workload
    for workload in (
        one_host.SMALL,
        one_host.LARGE,
        one_host.HTTPS,
        broad.WORKLOAD,
        frontier.WORKLOAD,
        recrawl.WORKLOAD,
        recording.SMALL,
        recording.LARGE,
        query.WORKLOAD,
        fleet.WORKLOAD,
        scale.MILLION,
        scale.MANY_HOSTS,
    )
}

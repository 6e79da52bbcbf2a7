"""hypothesis strategies for sites and for faults. They need the `testing` extra."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import attrs
from hypothesis import strategies as st

from ._web import Answer, Fault, Reply

__all__ = ["Site", "fault_schedules", "sites"]


@attrs.frozen
class Site:
    """Pages that link to each other, over one or more hosts. Each page's title is its URL."""

    start: str
    links: Mapping[str, Sequence[str]]
    redirects: Mapping[str, str] = attrs.Factory(dict)

    @property
    def pages(self) -> dict[str, Answer]:
        """For `FakeWeb`."""
        found: dict[str, Answer] = {url: Reply.redirect(to) for url, to in self.redirects.items()}
        for url, links in self.links.items():
            found[url] = f"<title>{url}</title>" + "".join(f'<a href="{link}">link</a>' for link in links)
        return found

    def depths(self, max_depth: int | None = None) -> dict[str, int]:
        """The pages in reach of the start, with their shortest distances. A redirect adds none."""
        found = {self.start: 0}
        for url in (queue := [self.start]):
            for link in self.links[url] if found[url] != max_depth else ():
                while link in self.redirects:
                    link = self.redirects[link]
                if link in self.links and link not in found:
                    found[link] = found[url] + 1
                    queue.append(link)
        return found


@st.composite
def sites(draw: st.DrawFn, *, max_pages: int = 20, max_hosts: int = 3, redirects: bool = True) -> Site:
    """Sites with cycles, short cuts, dead links and, unless switched off, chains of redirects."""
    hosts = st.integers(0, max_hosts - 1).map(lambda number: f"https://host{number}.example")
    pages = [f"{draw(hosts)}/page{number}" for number in range(draw(st.integers(1, max_pages)))]
    targets = [*pages, f"{draw(hosts)}/missing"]
    moved = {}
    for number in range(draw(st.integers(0, 5)) if redirects else 0):
        moved[url := f"{draw(hosts)}/moved{number}"] = draw(st.sampled_from(targets))
        targets.append(url)
    links = {url: draw(st.lists(st.sampled_from(targets), max_size=4)) for url in pages}
    for number in range(1, len(pages)):
        links[pages[number - 1 - draw(st.integers(0, number - 1))]].append(pages[number])
    return Site(pages[0], links, moved)


def fault_schedules(
    urls: Iterable[str], *, max_in_a_row: int = 3
) -> st.SearchStrategy[dict[str, list[Answer]]]:
    """For the `faults` of `FakeWeb`. They pass if `max_in_a_row` is within the crawl's retries."""
    busy = st.builds(
        lambda status, wait: Reply(status=status, headers={"Retry-After": str(wait)}),
        st.sampled_from([429, 503]),
        st.integers(0, 120),
    )
    fault: st.SearchStrategy[Answer] = st.sampled_from([500, 502, 408, *Fault]) | busy
    return st.dictionaries(st.sampled_from(sorted(urls)), st.lists(fault, min_size=1, max_size=max_in_a_row))

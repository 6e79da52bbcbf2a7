"""An SVG bar chart, with a panel for each workload."""

from html import escape

from .figures import Figures, Results

_WIDTH, _MARGIN, _LEFT, _LONGEST, _ROW = 780, 20, 220, 430, 24
_TRAWL, _PEER = "#1565c0", "#9ca3af"


def draw(results: Results, caption: str) -> str:
    shapes = [
        _text(_MARGIN, 26, "From the first request to the last. trawl site and wget2 extract no fields."),
        _text(_MARGIN, 44, caption),
    ]
    y = 52
    for workload, entries in results.items():
        if entries:
            shapes += _panel(workload, entries, y)
            y += 40 + _ROW * len(entries)
    height = y + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12" role="img">',
            "<title>trawl benchmark results</title>",
            # A background of its own keeps the text readable on a dark page.
            f'<rect width="{_WIDTH}" height="{height}" fill="#ffffff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _panel(workload: str, entries: dict[str, Figures], top: int) -> list[str]:
    scale = _LONGEST / max(figures["crawl_rate"] for figures in entries.values())
    shapes = [
        _text(_MARGIN, top + 28, f"{workload.title()} pages, per second", 'font-weight="bold" font-size="14"')
    ]
    for row, (entry, figures) in enumerate(entries.items()):
        y = top + 40 + row * _ROW
        rate, colour = figures["crawl_rate"], _TRAWL if entry.startswith("trawl") else _PEER
        shapes += [
            _text(_LEFT - 8, y + 13, entry, 'text-anchor="end"'),
            f'<rect x="{_LEFT}" y="{y}" width="{rate * scale:.1f}" height="18" fill="{colour}"/>',
            _text(_LEFT + round(rate * scale) + 6, y + 13, f"{rate:,.0f}"),
        ]
    return shapes


def _text(x: int, y: int, content: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="#1f2937" {attributes}>{escape(content)}</text>'

"""A shop in two designs, which share no class."""

import html
from typing import NamedTuple

NAMES = [
    f"{origin} {kind}"
    for origin in ("Assam", "Ceylon", "Yunnan", "Nilgiri")
    for kind in ("Gold & Tips", "Morning Blend", "Smoky Leaf")
]
PER_PAGE = 4


class Tea(NamedTuple):
    name: str
    slug: str
    price: float
    grower: str
    tags: list
    stars: str


TEAS = [
    Tea(
        name,
        name.lower().replace(" & ", "-").replace(" ", "-"),
        4 + at * 1.25,
        ("Mira Das", "Tom Okoro", "Li Wen")[at % 3],
        ["organic", "loose", "strong", "mild"][at % 3 :],
        ("One", "Two", "Three", "Four", "Five")[at % 5],
    )
    for at, name in enumerate(NAMES)
]


class Design(NamedTuple):
    path: str
    row: str
    pager: str
    details: str
    tag: str


OLD = Design(
    "/tea/{slug}",
    '<li class="product"><h2><a href="{path}">{name}</a></h2><span class="price">£{price:.2f}</span></li>',
    '<a class="next" href="/page/{}">Next</a>',
    '<div class="product-page"><h1 class="name">{name}</h1><p class="price">£{price:.2f}</p>'
    '<p class="grower">{grower}</p><ul class="tags">{tags}</ul><p class="stars {stars}"></p></div>',
    "<li>{}</li>",
)
NEW = Design(
    "/shop/items/{slug}.html",
    '<article class="css-1x9f2k card"><a class="card-link" href="{path}"><img alt=""></a>'
    '<h3>{name}</h3><div><b class="amount">£{price:.2f}</b></div></article>',
    '<nav class="paging"><a href="/page/{}" rel="next">More</a></nav>',
    '<section id="item"><h2 class="headline">{name}</h2>'
    '<div class="css-8h2k1a"><b class="amount">£{price:.2f}</b></div>'
    '<dl><dt>Grower</dt><dd>{grower}</dd></dl><p>{tags}</p><i class="rating {stars}"></i></section>',
    '<a class="chip" href="/tag/{0}">{0}</a> ',
)


def pages(design, teas=TEAS):
    """Every page has a sidebar with the first two teas, and a link that must not be followed."""
    paths = [design.path.format(slug=tea.slug) for tea in teas]
    popular = "".join(
        f'<p><a href="{path}">{html.escape(tea.name)}</a></p>'
        for path, tea in zip(paths[:2], teas, strict=False)
    )

    def page(title, content):
        menu = '<header><a href="/">Home</a> <a href="/about">About</a> <a href="/logout">Leave</a></header>'
        return f"<title>{title} | Teas</title>{menu}<main>{content}</main><aside>{popular}</aside>"

    routes, rows = {"/about": page("About", "<h1>About us</h1>")}, []
    for path, tea in zip(paths, teas, strict=True):
        values = tea._asdict() | {"name": html.escape(tea.name), "path": path}
        values["tags"] = "".join(map(design.tag.format, tea.tags))
        rows.append(design.row.format(**values))
        routes[path] = page(values["name"], design.details.format(**values))
    for number, start in enumerate(range(0, len(rows), PER_PAGE), 1):
        pager = design.pager.format(number + 1) if start + PER_PAGE < len(rows) else ""
        listing = page("All teas", f"<ul>{''.join(rows[start : start + PER_PAGE])}</ul>{pager}")
        routes[f"/page/{number}" if start else "/"] = listing
    return routes

"""`trawl learn`, judged by the spiders that it writes."""

import ast
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from shop import NEW, OLD, TEAS, pages
from web import cli, gaps, most_at_once, text

import trawl
from trawl.testing import FakeWeb, fake_response, run_callback

TEA = TEAS[5]


def learn(*arguments):
    done = cli("learn", *arguments, "-o", "teas.py")
    assert done.returncode == 0, done.stderr
    return done


def spider():
    return runpy.run_path("teas.py")["Teas"]()


def crawled(site):
    web = FakeWeb({site.url + path: body for path, body in site.routes.items() if isinstance(body, str)})
    return list(web.crawl(spider()).items)


def read(markup, url="http://127.0.0.1/other"):
    return run_callback(spider().parse_item, fake_response(url, markup))


def passes_ruff():
    return subprocess.run([sys.executable, "-m", "ruff", "check", "--isolated", "teas.py"]).returncode == 0


@pytest.mark.parametrize("design", [OLD, NEW], ids=["old", "new"])
def test_one_detail_page_gives_a_spider_for_the_whole_shop(serve, design):
    site = serve(pages(design))
    values = [
        f"name={TEA.name}",
        f"price={TEA.price}",
        f"grower={TEA.grower}",
        *(f"tags={t}" for t in TEA.tags),
    ]
    done = learn(site.url + design.path.format(slug=TEA.slug), *values, "--start", site.url)
    assert sorted(crawled(site), key=lambda item: float(item["price"])) == [
        {
            "url": site.url + design.path.format(slug=tea.slug),
            "name": tea.name,
            "price": f"{tea.price:.2f}",
            "grower": tea.grower,
            "tags": tea.tags,
        }
        for tea in TEAS
    ]
    code = Path("teas.py").read_text()
    assert len(code.splitlines()) < 25
    assert "css-" not in code
    assert "-child" not in code
    assert passes_ruff()
    assert sum(tea.grower in done.stderr for tea in TEAS[:3]) > 1
    assert "/logout" not in site.fetched
    assert len(site.fetched) == len(set(site.fetched)) < 15


@pytest.mark.parametrize("design", [OLD, NEW], ids=["old", "new"])
def test_one_row_gives_every_row_of_every_page(serve, design):
    site = serve(pages(design))
    links = {tea.name: site.url + design.path.format(slug=tea.slug) for tea in TEAS}
    # The sidebar has this tea too.
    learn(site.url, f"name={TEAS[1].name}", f"link={links[TEAS[1].name]}")
    assert crawled(site) == [{"name": name, "link": link} for name, link in links.items()]
    assert passes_ruff()


def test_a_name_that_starts_with_a_digit_gives_a_class_that_starts_with_site(serve):
    site = serve(pages(OLD))
    done = cli("learn", site.url, f"name={TEAS[1].name}", "-o", "24h.py")
    assert done.returncode == 0, done.stderr
    assert "class Site24h(" in Path("24h.py").read_text()


def test_a_button_beside_a_title_is_neither_fetched_nor_written_into_the_spider(serve):
    row = (
        '<li><a href="{path}">{name}</a> <a href="/go/{slug}">Buy now</a> <a href="/basket/{slug}">+</a></li>'
    )
    site = serve(pages(OLD._replace(row=row)))
    learn(site.url + OLD.path.format(slug=TEA.slug), f"name={TEA.name}", "--start", site.url)
    assert not any(target.startswith(("/go", "/basket")) for target in site.fetched)
    requests = run_callback(spider().parse, fake_response(site.url, site.routes["/"]))
    assert [each.url.split("/")[3] for each in requests] == ["tea"] * 4 + ["page"]


def test_other_pages_decide_between_two_places_that_have_the_value(serve):
    def post(title, author):
        return (
            f'<title>{title}</title><p class="author">Ann Lee</p><h1>{title}</h1>'
            f'<div class="meta"><span>{author}</span></div><a href="/posts/b">b</a> <a href="/posts/c">c</a>'
        )

    authors = {"a": "Ann Lee", "b": "Bo Chan", "c": "Cy Diaz"}
    site = serve({f"/posts/{name}": post(f"The post {name}", author) for name, author in authors.items()})
    learn(f"{site.url}/posts/a", "title=The post a", "author=Ann Lee")
    assert read(post("Another", "Di Eze"))[0]["author"] == "Di Eze"


def test_values_come_from_attributes_labels_json_ld_and_script_state(serve):
    def tea(name, sku, stock, weight):
        declared = {"@type": "Product", "sku": sku, "review": [{"author": {"name": f"{name} &amp; Co"}}]}
        return (
            f'<title>{name}</title><script type="application/ld+json">{json.dumps(declared)}</script>'
            f"<script>window.STATE = {{shop: {{'in-stock': {stock}}}}};</script><h1>{name}</h1>"
            f'<img class="photo" src="../{sku}.png"><time datetime="20{stock}-05-01">May</time>'
            f"<ul><li><b>Colour:</b> dark</li><li><b>Weight:</b> {weight} g (loose)</li></ul>"
        )

    site = serve({"/tea/a": tea("Assam", "AS-1", 17, 250)})
    values = ["sku=AS-1", "stock=17", "reviewers[]=Assam & Co", "day=2017-05-01", "weight=250 g"]
    learn(f"{site.url}/tea/a", "name=assam", *values, f"image={site.url}/AS-1.png")
    (item,) = read(tea("Sencha", "SE-22", 23, 80).replace("<li><b>Colour:</b> dark</li>", ""))
    assert item == {
        "url": "http://127.0.0.1/other",
        "name": "Sencha",
        "sku": "SE-22",
        "stock": 23,
        "reviewers": ["Sencha & Co"],
        "day": "2023-05-01",
        "weight": "80 g",
        "image": "http://127.0.0.1/SE-22.png",
    }
    assert not any(value for name, value in read("<p>Nothing here")[0].items() if name != "url")
    assert passes_ruff()


def test_a_listing_that_is_only_in_a_script_gives_its_rows(serve):
    state = {"props": {"teas": [{"title": tea.name, "cost": {"net": tea.price}} for tea in TEAS]}}
    site = serve({"/": f'<script id="__NEXT_DATA__" type="application/json">{json.dumps(state)}</script>'})
    learn(site.url, f"name={TEA.name}", f"price={TEA.price}")
    assert crawled(site) == [{"name": tea.name, "price": tea.price} for tea in TEAS]


def test_the_rows_of_a_table_are_found_without_its_header(serve):
    rows = "".join(f"<tr><td>{tea.grower}<td>{tea.name}<td>{tea.price}" for tea in TEAS)
    site = serve({"/": f"<h1>Prices</h1><table><tr><th>Grower<th>Tea<th>Price{rows}</table>"})
    learn(site.url, f"name={TEA.name}", f"price={TEA.price}")
    assert crawled(site) == [{"name": tea.name, "price": str(tea.price)} for tea in TEAS]


def test_examples_from_two_templates_give_a_selector_for_each(serve):
    first = '<title>{0}</title><h1>{0}</h1><p class="price">{1}</p>'
    second = '<title>{0}</title><h1>{0}</h1><div><b class="deal">{1}</b></div>'
    site = serve({"/a": first.format("Assam", "4.50"), "/b": second.format("Ceylon", "3.25")})
    # As a spreadsheet saves it.
    rows = ["My teas;;", "", "URL;name;price", f"{site.url}/a;Assam;4.50", ";;", f"{site.url}/b;Ceylon;3.25"]
    Path("examples.csv").write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    learn("--examples", "examples.csv")
    assert [read(each.format("Sencha", "9.00"))[0]["price"] for each in (first, second)] == ["9.00"] * 2


def test_text_from_a_page_or_a_user_stays_text(serve):
    label = """It's "\\"); open('pwned', 'w') #:"""
    markup = f"""<title>Assam</title><h1 class='"]);open("pwned","w")#'>Assam</h1>
        <p>{label} black\x1b[2J tea</p><p>Other: thing</p>"""
    site = serve({"/": markup})
    name = '\'"""\n\\{x}\u202e'
    Path("examples.jsonl").write_text(
        json.dumps({"url": site.url, "name": "Assam", name: "black\x1b[2J tea"})
    )
    done = learn("--examples", "examples.jsonl")
    assert read(markup)[0][name] == "black\x1b[2J tea"
    code = Path("teas.py").read_text()
    assert "open" not in {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    assert not {"\x1b", "\u202e"} & set(code + done.stderr)


def test_it_is_polite_and_keeps_secrets_out_of_the_spider(serve):
    other = serve({"*": "<h1>Elsewhere</h1>"})
    routes = pages(OLD) | {"/robots.txt": text("User-agent: *\nDisallow: /tea/assam\nCrawl-delay: 0.1")}
    routes["/"] += f'<a href="{other.url}/tea/x">x</a>'
    site = serve(routes)
    url = site.url.replace("//", "//ann:hunter2@") + OLD.path.format(slug=TEA.slug)
    done = learn(url, f"name={TEA.name}", "--header", "X-Key: sesame")
    assert not any(target.startswith("/tea/assam") for target in site.fetched)
    assert len(site.fetched) > 3
    assert most_at_once(site.hits) == 1
    assert min(gaps(site.hits[1:])) > 0.05
    assert other.hits == []
    assert not any(secret in Path("teas.py").read_text() + done.stderr for secret in ("hunter2", "sesame"))


def test_a_value_that_is_not_on_the_page_is_refused_with_the_nearest_text(serve):
    site = serve(pages(OLD))
    done = cli("learn", site.url + OLD.path.format(slug=TEA.slug), "grower=Li Wan", "-o", "teas.py")
    assert done.returncode == 1
    assert "The nearest text is 'Li Wen'" in done.stderr
    assert not Path("teas.py").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["{url}/missing", "name=Assam"], 1, "HTTP 404"),
        (
            ["{url}/about", "name=About us", "--start", "{url}/tea/assam-gold-tips"],
            1,
            "links to no page like",
        ),
        (["{url}/", "name"], 2, "is not FIELD=VALUE"),
        (["{url}/", "name=Assam", "-o", "mine.py"], 2, "mine.py is there already"),
        (["--examples", "mine.py"], 2, "mine.py, line 1, is not a JSON object"),
    ],
)
def test_what_cannot_be_learnt_is_explained(serve, arguments, status, message):
    site = serve(pages(OLD) | {"/about": "<title>About us</title><div class=about>About us</div>"})
    Path("mine.py").write_text("# my work")
    done = cli("learn", *(each.format(url=site.url) for each in arguments))
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert Path("mine.py").read_text() == "# my work"


def test_a_learnt_spider_needs_only_trawl(serve):
    site = serve(pages(OLD))
    code = cli("learn", site.url, f"name={TEAS[2].name}").stdout
    imports = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert list(map(ast.unparse, imports)) == [f"import {trawl.__name__}"]

"""Markdown, chunks and archives."""

import gzip
import json
import tempfile
from pathlib import Path

import pytest
from fastwarc.warc import ArchiveIterator as FastIterator
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator
from web import Answer, Raw, page, redirect

import trawl
from trawl.testing import FakeWeb, Reply, fake_response, run

A = "https://a.example"
ARTICLE = """<title>Tea: "a" guide</title><nav>Menu</nav><div role=main><p>Before.</p>
<section id=guide><h1>Guide<a href="#guide">¶</a></h1><h2><a name=water></a>Water</h2>
<p>See <a href="../b c">this</a> <img src=i.png alt=leaf><script>no()</script></p>
<div class="highlight-python"><pre>if hot:

    # ```
    brew(<b>2</b>)</pre></div>
<h2 id=time>Time</h2><table><tr><th>Tea<th>Min<tr><td>Green<td>2</table>
<table><tr><td><pre>a
b</pre></table></section></div>"""
MARKDOWN = """Before.

# Guide

## Water

See [this](https://a.example/b%20c) ![leaf](https://a.example/docs/i.png)

````python
if hot:

    # ```
    brew(2)
````

## Time

| Tea | Min |
| --- | --- |
| Green | 2 |

```
a
b
```
"""


def crawl(pages, **options):
    return run(trawl.CrawlSource(*pages, session_manager=FakeWeb(pages).sessions(), **options).depth(0).crawl)


def chunks(markup, **options):
    crawl({f"{A}/docs/tea": markup}, chunks="chunks.jsonl", **options)
    return [json.loads(line) for line in Path("chunks.jsonl").read_text().splitlines()]


def test_markdown_is_the_main_content_with_whole_code_and_absolute_links():
    result = crawl({f"{A}/docs/tea": ARTICLE}, markdown="text")
    front = f'---\nurl: "{A}/docs/tea"\ntitle: "Tea: \\"a\\" guide"\n---\n\n'
    assert Path("text/a.example/docs/tea.md").read_text() == front + MARKDOWN
    assert result.items[0].markdown() == MARKDOWN
    assert fake_response(A, ARTICLE).markdown("nav, #time") == "Menu\n\n## Time\n"


def test_merged_cells_keep_their_columns():
    table = "<h2>1.&nbsp;Teas</h2><table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g"
    rows = ["## 1. Teas", "", "| a |  | b |", "| --- | --- | --- |", "| c | d | e |", "|  | f | g |"]
    assert fake_response(A, table).markdown().splitlines() == rows


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        (
            "<table><tr><th>a<tr><td><img src=x onerror=f()><td>b<iframe src=/f></iframe></table>",
            f"| a |  |\n| --- | --- |\n| ![]({A}/x) | b |",
        ),
        ("<a href=' JavaScript:f()'>a</a> <img src=data:text/html,x alt=b>", "a b"),
        ("<a href=mailto:a@b.example>a</a>", "[a](mailto:a@b.example)"),
        (f"<base href=/{'x' * 3000}/><a href=a>a</a> <a href={A}/b>b</a>", f"a [b]({A}/b)"),
    ],
    ids=["wide row", "scripts", "mail", "long base"],
)
def test_markdown_holds_nothing_that_runs_or_swells(markup, wanted):
    assert fake_response(A, markup).markdown() == wanted + "\n"


@pytest.mark.parametrize(
    "markup",
    [
        "<body hidden><p>a<p hidden>no<p>b",
        "<p>no</p><div hidden><main><p>a<p>b</main></div>",
        "<nav><p>a<p>b",
        "<main> </main><p>no</p><main><p>a<p>b</main>",
        "<main></main><nav>no</nav><p>a<p>b",
        "<main>a</main><main hidden>no</main><main><div role=main>b</div></main>",
    ],
)
def test_the_content_is_found_wherever_the_page_keeps_it(markup):
    assert fake_response(A, markup).markdown() == "a\n\nb\n"


def test_a_page_that_the_content_selector_misses_keeps_its_main_content():
    assert chunks(ARTICLE, content=".absent") == chunks(ARTICLE)
    assert [each["text"] for each in chunks(ARTICLE, content="nav")] == ["Menu"]


def test_plain_text_is_fenced():
    text = "<script>f()</script>\n```\n# no heading"
    found = chunks(Reply(text, headers={"Content-Type": "text/plain"}), markdown="text")
    assert [each["text"] for each in found] == [f"````\n{text}\n````"]
    assert Path("text/a.example/docs/tea.md").read_text().endswith(f"---\n\n````\n{text}\n````\n")


def test_a_long_run_of_backticks_is_chunked_whole():
    found = chunks(Reply("`" * 300_000 + "\nx\ny", headers={"Content-Type": "text/markdown"}))
    assert sum(each["text"].count("`") for each in found) == 300_000


segments = st.sampled_from(
    ["a", "A", "a.md", "_index", "", "%2e%2e%2f", "..%5c", "%00", "é", "a~1", "x" * 300, "a?b", ".a"]
)
places = st.tuples(
    st.sampled_from(["https://a.example", "http://a.example", "https://http_a.example"]),
    st.lists(segments, max_size=3),
)


@given(
    st.lists(
        places.map(lambda place: "/".join([place[0], *place[1]])),
        min_size=2,
        max_size=12,
        unique_by=trawl.url_key,
    )
)
def test_no_url_leaves_the_folder_or_takes_another_pages_file(urls):
    with tempfile.TemporaryDirectory() as name:
        crawl(dict.fromkeys(urls, "text"), markdown=Path(name, "text"))
        files = [path for path in Path(name).rglob("*") if path.is_file()]
    assert all(path.is_relative_to(Path(name, "text")) for path in files)
    assert len({str(path).lower() for path in files}) == len(urls)


def test_chunks_are_split_at_headings_and_keep_their_ids_through_an_edit():
    found = chunks(ARTICLE)
    assert [(each["url"].removeprefix(f"{A}/docs/tea"), each["headings"]) for each in found] == [
        ("", []),
        ("#water", ["Guide", "Water"]),
        ("#time", ["Guide", "Time"]),
    ]
    edited = chunks(ARTICLE.replace("<h2 id=time>", "<h2>Leaf</h2>x<h2 id=time>").replace("Green", "Black"))
    assert [each["id"] for each in edited if "Leaf" not in each["text"]] == [each["id"] for each in found]
    assert len({each["id"] for each in edited}) == 4


def test_chunks_keep_to_their_size_and_lose_nothing():
    words = [f"w{n}" for n in range(300)]
    code, rows = "\n".join(words[100:200]), "".join(f"<tr><td>{word}" for word in words[200:])
    found = [
        each["text"]
        for each in chunks(
            f"<p>{' '.join(words[:100])}<pre>{code}</pre><table><tr><th>H{rows}", chunk_size=80
        )
    ]
    assert max(map(len, found)) <= 80
    assert [word for text in found for word in text.split() if word.startswith("w")] == words
    assert all(text.count("```") % 2 == 0 for text in found)
    assert all("| H |" in text for text in found if "| w" in text)


@pytest.mark.parametrize(
    "start",
    ["<h1>Title", "<h1><b>Title", f"<title>{'T' * 50_000}</title>", f"<h1 id={'a' * 50_000}>T</h1>"],
    ids=len,
)
@pytest.mark.parametrize(
    "line", ["<p>Some words of text, as any page has.</p>", "Some words of text, as any page has.<br>"]
)
def test_chunks_do_not_repeat_a_part_of_the_page_that_has_no_limit(start, line):
    found = chunks(start + line * 1000)
    assert sum(each["text"].count("Some words") for each in found) == 1000
    assert len(json.dumps(found)) < 2 * len(line) * 1000


@pytest.mark.parametrize(
    "markup",
    [
        "<h1>A</h1><h2>B</h2><h2>C</h2><p>text</p><h2>D</h2>",
        f"<h2>A</h2><p>{'text ' * 100}</p>",
        f"<h2>A</h2><p>{'text ' * 16}</p><h2>B</h2>",
        f"<h2>A</h2><pre>{'text ' * 14}</pre>",
    ],
    ids=["empty sections", "long paragraph", "full paragraph", "full code"],
)
def test_no_chunk_is_only_a_heading(markup):
    assert {"text" in each["text"] for each in chunks(markup, chunk_size=80)} == {True}


def test_a_page_of_headings_alone_keeps_them_as_a_list():
    assert [each["text"] for each in chunks("<h2>Assam</h2><h2>Sencha</h2>")] == ["Assam\n\nSencha"]


REFERENCE = """<h1 id=api>API</h1><p>Intro.</p>
<dl><dt id=tea.Pot>class tea.Pot(size)<dt id=tea.Jug>class tea.Jug(size)<dd><p>A pot.</p>
<dl><dt id=tea.Pot.fill>fill(water)<dd><p>Fills it.</p><dl><dt>Returns<dd>Nothing.</dl></dl><p>Also.</p></dl>
<p>Outro.</p>"""


def test_a_definition_is_a_chunk_that_links_to_its_own_anchor():
    assert [
        (each["url"].partition("#")[2], each["headings"], each["text"]) for each in chunks(REFERENCE)
    ] == [
        ("api", ["API"], "# API\n\nIntro."),
        ("tea.Pot", ["API", "class tea.Pot"], "class tea.Pot(size)\n\nclass tea.Jug(size)\n\nA pot."),
        ("tea.Pot.fill", ["API", "class tea.Pot", "fill"], "fill(water)\n\nFills it.\n\nReturns\n\nNothing."),
        ("tea.Pot", ["API", "class tea.Pot"], "Also."),
        ("api", ["API"], "Outro."),
    ]


def test_every_chunk_of_a_page_has_its_own_id():
    found = chunks(REFERENCE * 2)
    assert len({each["id"] for each in found}) == len(found)


@pytest.mark.parametrize(
    "member",
    [
        "<ul><li><section id=fill><h3>fill</h3><div>Fills it.</div></section></ul>",
        "<details open><summary><section id=fill><h4>fn fill()</h4></section>"
        "</summary><p>Fills it.</p></details>",
        "<a id=fill></a><h2 class=memtitle>fill()</h2><div>Fills it.</div>",
        "<dl><dt><span>fill <a id=fill class=indexterm></a></span><dd>Fills it.</dl>",
    ],
    ids=["Javadoc", "rustdoc", "Doxygen", "DocBook"],
)
def test_a_member_has_its_anchor_whatever_wrote_the_reference(member):
    assert chunks(f"<h1>Pot</h1><p>A pot.</p>{member}")[-1]["url"] == f"{A}/docs/tea#fill"


@pytest.mark.parametrize("name", ["site.warc", "site.warc.gz"])
async def test_an_archive_has_the_bytes_as_received_and_both_readers_verify_it(serve, name):
    packed = gzip.compress(page("a").encode())
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\nX-Tea: th\xe9\r\n\r\n"
    routes = {"/": page("home", "/old", "/empty"), "/old": redirect("/a"), "/empty": Answer(status=204)}
    server = serve({**routes, "/a": Raw([head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)])})
    await trawl.CrawlSource(server.url, warc=name).crawl()
    found = {}
    with open(name, "rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            path = record.rec_headers["WARC-Target-URI"].removeprefix(server.url)
            found[path] = (record.http_headers.get_statuscode(), record.raw_stream.read())
            assert record.digest_checker.passed is True
            assert record.http_headers["Transfer-Encoding"] is None
    assert found == {
        "/": ("200", routes["/"].encode()),
        "/old": ("302", b""),
        "/empty": ("204", b""),
        "/a": ("200", packed),
    }
    with open(name, "rb") as file:
        assert [record.verify_payload_digest() for record in FastIterator(file)] == [True] * 4


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"chunk_size": 100}, "no meaning without chunks"),
        ({"chunks": "c.jsonl", "content": "a["}, "not a CSS selector"),
        ({"chunks": "c.jsonl", "content": 5}, "content must be"),
        ({"sitemap": 1}, "sitemap must be"),
        ({"warc": "site.zip"}, "must end in .warc"),
    ],
)
def test_a_bad_option_is_named(options, said):
    with pytest.raises(trawl.ConfigError, match=said):
        trawl.CrawlSource(A, **options)

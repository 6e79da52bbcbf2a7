"""The fields of a site crawl that come from a page's metadata, its product and its tables."""

import csv
import json
import zlib

import pytest

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"


def tea(name, price, noise=""):
    return f"<h1>{name}</h1><p class=price>{price} €</p><button>Add to cart</button><!-- {noise} -->"


class Shop:
    """Answers conditional requests."""

    def __init__(self):
        self.pages = {"/assam": tea("Assam", "4,50"), "/sencha": tea("Sencha", "6,00")}
        self.statuses = []

    def answer(self, hit):
        home = "".join(f"<a href={path}>.</a>" for path in self.pages)
        body = self.pages.get(hit.url.removeprefix(A), home)
        version = f'"{zlib.crc32(body.encode())}"'
        self.statuses.append(304 if hit.headers.get("if-none-match") == version else 200)
        return 304 if self.statuses[-1] == 304 else Reply(body, headers={"ETag": version})

    def crawl(self, **options):
        self.statuses = []
        sessions = FakeWeb({A + path: self.answer for path in ("/", *self.pages)}).sessions()
        result = run(trawl.CrawlSource(A, session_manager=sessions, crawl_dir="state", **options).crawl)
        assert not result.unmet
        return {each.url.removeprefix(A): each for each in result.items}


@pytest.fixture
def shop():
    return Shop()


def test_a_product_has_a_column_for_each_of_its_fields_also_after_a_304(shop):
    for status in (200, 304):
        shop.crawl(fields="product", output="prices.csv")
        assert set(shop.statuses) == {status}
        with open("prices.csv", newline="") as file:
            rows = {row["url"]: row for row in csv.DictReader(file)}
        assert list(rows[A + "/assam"].items())[-8:] == [
            *{"name": "Assam", "price": "4.50", "currency": "EUR", "availability": "in_stock"}.items(),
            *dict.fromkeys(("sku", "gtin", "brand", "image"), "").items(),
        ]
        assert rows[A + "/"]["price"] == ""


def test_the_headline_the_sites_name_the_image_and_the_tables_are_fields(shop):
    shop.pages["/assam"] = """<title>Assam | Leaf</title><meta property=og:site_name content=Leaf>
    <meta property=og:image content=/a.png><table><tr><th>Min<tr><td>4</table>"""
    page = shop.crawl(fields="headline,site_name,image,tables")["/assam"]
    assert page.title == "Assam | Leaf"
    assert page.fields == {
        "headline": "Assam",
        "site_name": "Leaf",
        "image": A + "/a.png",
        "tables": [[{"Min": "4"}]],
    }


@pytest.mark.parametrize("fields", ["image,product", "product,image"])
def test_the_products_image_wins_over_the_pages(shop, fields):
    linked = json.dumps({"@type": "Product", "name": "Assam", "image": "/assam.png"})
    logo = "<meta property=og:image content=/logo.png>"
    shop.pages = {"/assam": f"{logo}<script type=application/ld+json>{linked}</script>", "/about": logo}
    pages = shop.crawl(fields=fields)
    assert [pages[path].fields["image"] for path in shop.pages] == [A + "/assam.png", A + "/logo.png"]


def changes(shop, **options):
    return {path: page.change for path, page in shop.crawl(changes=True, **options).items()}


def test_with_changes_only_the_products_whose_fields_have_changed_are_given(shop):
    assert changes(shop, fields="product") == {"/assam": "new", "/sencha": "new"}
    shop.pages |= {
        "/assam": tea("Assam", "3,90"),
        "/sencha": tea("Sencha", "6,00", "a token"),
        "/about": "Us",
    }
    assert changes(shop, fields="product") == {"/assam": "changed"}
    assert changes(shop, fields="product") == {}
    del shop.pages["/about"], shop.pages["/sencha"]
    assert changes(shop, fields="product") == {"/sencha": "removed"}


def test_a_product_that_is_taken_off_its_page_has_changed(shop):
    changes(shop, fields="product")
    shop.pages["/assam"] = "<h1>No longer sold</h1>"
    assert changes(shop, fields="product") == {"/assam": "changed"}


def test_a_crawl_that_also_gives_text_still_sees_the_text_change(shop):
    changes(shop, fields="product,text", compare="text")
    shop.pages["/assam"] += "<p>A malty tea from the valley of the Brahmaputra.</p>"
    shop.pages["/sencha"] += "<meta property=product:brand content=Leaf>"
    assert changes(shop, fields="product,text", compare="text") == {"/assam": "changed", "/sencha": "changed"}


@pytest.mark.parametrize("earlier", [{"fields": "author"}, {"dedupe": True}])
def test_a_history_without_a_field_is_read_again_once_and_has_not_changed(shop, earlier):
    shop.crawl(**earlier)
    for status in (200, 304):
        pages = shop.crawl(fields="headline,product")
        assert set(shop.statuses) == {status}
        assert {page.change for page in pages.values()} == {"unchanged"}
        assert (pages["/assam"].fields["headline"], pages["/assam"].fields["price"]) == ("Assam", "4.50")

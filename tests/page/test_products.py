"""The product that a page is about."""

import json
from decimal import Decimal

import pytest

from trawl.testing import fake_response

BUY = "<button>Add to cart</button>"
ASSAM = {"@type": "Product", "name": "Assam", "offers": {"price": "4.50", "priceCurrency": "EUR"}}


def product(html, url="https://a.example/assam"):
    return fake_response(url, html).product()


def linked(data):
    return f"<script type=application/ld+json>{json.dumps(data)}</script>"


def price_of(html, **options):
    found = product(html, **options)
    return str(found["price"]), found["currency"]


def cards(count=4):
    card = "<div class=tile><a href=/tea-{0}>Tea {0}</a><span class=price>€{0}.00</span>" + BUY + "</div>"
    return f"<div>{''.join(card.format(number) for number in range(1, count + 1))}</div>"


def test_a_declared_product_has_all_its_fields():
    offer = {"price": 4.5, "priceCurrency": "eur", "availability": "https://schema.org/InStock"}
    data = {**ASSAM, "offers": [offer], "sku": "A-1", "gtin13": "4006381333931", "image": {"url": "/a.png"}}
    graph = [{**data, "brand": {"@id": "#b"}}, {"@id": "#b", "@type": "Brand", "name": "Leaf &amp; Co"}]
    assert product(linked({"@graph": graph})) == {
        "name": "Assam",
        "price": Decimal("4.5"),
        "currency": "EUR",
        "availability": "in_stock",
        "sku": "A-1",
        "gtin": "4006381333931",
        "brand": "Leaf & Co",
        "image": "https://a.example/a.png",
    }


def test_a_page_that_declares_nothing_is_read_as_it_is_shown():
    page = """<html lang=de><title>Assam | Teeladen</title><h1>Assam</h1><p>Art.-Nr.: A-17</p>
    <div class=preis>1.299,00 €</div><p class=size-small>Derzeit nicht verfügbar</p>
    <table><tr><th>Marke<td>Blatt<tr><th>EAN<td>4006381333931</table>"""
    assert product(page) == {
        "name": "Assam",
        "price": Decimal("1299.00"),
        "currency": "EUR",
        "availability": "out_of_stock",
        "sku": "A-17",
        "gtin": "4006381333931",
        "brand": "Blatt",
        "image": None,
    }


def test_microdata_and_open_graph_fill_each_others_gaps():
    found = product(
        """<meta property=product:brand content=Leaf>
        <meta property=product:availability content='out of stock'>
        <div itemscope itemtype=https://schema.org/Product><h1 itemprop=name>Assam</h1>
        <p itemprop=offers itemscope><b itemprop=price>4,50 zł</b></div>"""
    )
    wanted = {"price": Decimal("4.50"), "currency": "PLN", "brand": "Leaf", "availability": "out_of_stock"}
    assert wanted.items() <= found.items()


@pytest.mark.parametrize(
    ("shown", "amount", "currency"),
    [
        ("£1,299.50", "1299.50", "GBP"),
        ("1.299,50 €", "1299.50", "EUR"),
        ("1\u202f299,50\xa0€", "1299.50", "EUR"),
        ("CHF 1'299.\u2013", "1299", "CHF"),
        ("1 299,- Kč", "1299", "CZK"),
        ("₹1,23,456", "123456", "INR"),
        ("Rp 1.299.000", "1299000", "IDR"),
        ("R$ 19,90", "19.90", "BRL"),
        ("税込1,280円", "1280", "JPY"),
        ("KWD 12.500", "12.500", "KWD"),
        ("44 890 грн.", "44890", "UAH"),
        ("19€99", "19.99", "EUR"),
        ("<b>€</b><b>19</b><sup>99</sup>", "19.99", "EUR"),
        ("<div>1.299</div><div>,50</div><div>€</div>", "1299.50", "EUR"),
        ("<del>€9.00</del> <ins>€4.50</ins>", "4.50", "EUR"),
        ("<span class=old-price>€9.00</span><span>€4.50</span>", "4.50", "EUR"),
        ("<span style='text-decoration: line-through'>9 €</span> 4 €", "4", "EUR"),
        ("Was £9.00, now £4.50", "4.50", "GBP"),
        ("Save £2 <b>£4.50</b>", "4.50", "GBP"),
        ("<p>€45.00/kg<p>€4.50", "4.50", "EUR"),
        ("<p>Free shipping over €50<p>€4.50", "4.50", "EUR"),
        ("<span hidden>€1.00</span>€4.50", "4.50", "EUR"),
    ],
)
def test_the_current_price_is_read_in_the_pages_way_of_writing_numbers(shown, amount, currency):
    assert price_of(f"<h1>Assam</h1><div class=price>{shown}</div>{BUY}") == (amount, currency)


@pytest.mark.parametrize(
    ("lang", "shown", "amount"),
    [
        ("de", "1.459 €", "1459"),
        ("de", "1,459 €", "1.459"),
        ("en", "€1,459", "1459"),
        ("en", "1.459 €", "1459"),
    ],
)
def test_three_digits_after_a_mark_are_read_by_the_pages_language(lang, shown, amount):
    assert price_of(f"<html lang={lang}><h1>Assam</h1><p class=price>{shown}</p>{BUY}")[0] == amount


@pytest.mark.parametrize(
    ("url", "head", "currency"),
    [
        ("https://tea.com.au/a", "<html lang=en-US>", "AUD"),
        ("https://tea.com/a", "<html lang=en-CA>", "CAD"),
        ("https://tea.com/a", '<html lang=en-US><script>shop = {"currency": "NZD"}</script>', "NZD"),
        ("https://tea.co/a", "<html lang=en>", "$"),
    ],
)
def test_a_shared_sign_becomes_a_code_only_where_the_page_settles_it(url, head, currency):
    assert price_of(f"{head}<h1>Assam</h1><p class=price>$4</p>{BUY}", url=url) == ("4", currency)


@pytest.mark.parametrize(
    ("offers", "amount"),
    [
        ({"price": "1,299.50"}, "1299.50"),
        ({"price": "19,90"}, "19.90"),
        ({"price": "19.990"}, "19.990"),
        ({"price": "19.990", "priceCurrency": "CLP"}, "19990"),
        ({"price": 19.989999999999998 + 1e-14}, "19.99"),
        ({"price": 0}, "None"),
        ({"price": "-1"}, "None"),
        ({"price": "on request"}, "None"),
        ({"@type": "AggregateOffer", "lowPrice": 3, "highPrice": 9}, "3"),
        ({"priceSpecification": [{"price": 9, "priceType": "StrikethroughPrice"}, {"price": 4}]}, "4"),
        ([{"price": 9, "availability": "OutOfStock"}, {"price": 4}], "4"),
        ([{"price": 9, "url": "/assam?size=1"}, {"price": 4, "url": "/assam?size=2"}], "4"),
    ],
)
def test_a_declared_price_is_that_of_the_offer_that_the_page_is_about(offers, amount):
    assert price_of(linked({**ASSAM, "offers": offers}), url="https://a.example/assam?size=2")[0] == amount


def test_a_price_right_under_the_headline_is_enough_to_make_a_product():
    assert price_of("<h1>Assam</h1><p>Black</p><span class=price>4.50</span>") == ("4.50", None)


def test_a_price_may_stand_just_above_the_headline_or_far_from_it_beside_the_button():
    assert price_of(f"<p>€4.50</p><h1>Assam</h1>{BUY}") == ("4.50", "EUR")
    box = f"<aside><p class=price>€4.50</p>{BUY}</aside>"
    assert price_of(f"<h1>Assam</h1><h2>Related teas</h2>{cards()}{box}") == ("4.50", "EUR")


def test_a_brand_that_the_page_only_mentions_counts_if_the_name_starts_with_it():
    page = linked({**ASSAM, "name": "Leaf Assam"}) + "<a href=/brands/bud>Bud</a>"
    assert product(page)["brand"] is None
    assert product(page + "<a href=/brands/leaf>Leaf</a>")["brand"] == "Leaf"
    assert product(page + '<script>track({"brand": "Leaf"})</script>')["brand"] == "Leaf"


def test_a_group_of_variants_gives_the_one_that_the_url_names():
    variants = [{"sku": f"A{size}", "offers": {"price": size, "url": f"?size={size}"}} for size in (1, 2)]
    page = linked({"@type": "ProductGroup", "name": "Assam", "brand": "Leaf", "hasVariant": variants})
    found = product(page, "https://a.example/assam?size=2")
    assert (found["sku"], found["price"], found["brand"]) == ("A2", 2, "Leaf")


def test_a_declared_price_that_the_page_strikes_out_is_not_given():
    assert price_of(f"{linked(ASSAM)}<h1>Assam</h1><p><s>€4.50</s> <b>€3.90</b>") == ("3.90", "EUR")


def test_related_products_give_none_of_the_fields():
    other = {"@type": "Product", "name": "Sencha", "sku": "S-1", "offers": {"price": 9}}
    found = product(f"{linked([other, ASSAM])}<h1>Assam</h1>")
    assert (found["name"], found["price"], found["sku"]) == ("Assam", Decimal("4.50"), None)
    found = product(f"<h1>Assam</h1><p>SKU: A-1<p>Brand: Leaf<p>Sold out</p>{cards()}")
    assert (found["price"], found["availability"]) == (None, "out_of_stock")


def test_a_code_with_a_wrong_check_digit_and_a_templates_placeholder_are_no_values():
    found = product(linked({**ASSAM, "gtin": "4006381333932", "sku": "{{ sku }}", "brand": "null"}))
    assert (found["gtin"], found["sku"], found["brand"]) == (None, None, None)


@pytest.mark.parametrize(
    "html",
    [
        "",
        f"<h1>Teas</h1>{cards()}",
        f"<meta property=og:type content=product><h1>Teas</h1>{cards()}",
        linked({**ASSAM, "name": "Teas", "offers": {"@type": "AggregateOffer", "lowPrice": 1}})
        + f"<h1>Teas</h1>{cards()}",
        linked([{**ASSAM, "name": f"Green tea {letter}"} for letter in "AB"]) + "<h1>Green tea</h1>",
        linked({"@type": "ItemList", "itemListElement": [{"item": ASSAM}]}) + "<h1>Teas</h1>",
        linked({**ASSAM, "url": "/elsewhere"}) + "<h1>About us</h1>",
        linked([{"@type": "Article", "headline": "Assam tried"}, ASSAM]) + "<h1>Assam tried</h1>",
        "<h1>Tea prices rise</h1><p>A kilo of Assam cost €45 at this week's auction in Kolkata.</p>",
        "<h1>Plans</h1>"
        + "".join(f"<div><h2>Plan {n}</h2><p class=price>€{n}</p>{BUY}</div>" for n in (1, 2)),
    ],
    ids=lambda html: str(len(html)),
)
def test_a_listing_or_an_article_is_no_product(html):
    assert product(html) is None

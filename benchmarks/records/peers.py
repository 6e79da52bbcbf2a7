"""The same answers from the libraries that are usually used for them."""

from urllib.parse import urljoin


def metadata(url: str, body: bytes) -> dict:
    import trafilatura

    found = trafilatura.extract_metadata(body, default_url=url)
    return {"title": found.title, "author": found.author, "published": found.date}


def product(url: str, body: bytes) -> dict | None:
    """The first schema.org Product, with Open Graph for what it lacks."""
    import extruct
    from price_parser import Price

    found = extruct.extract(
        body, syntaxes=["microdata", "json-ld", "opengraph"], uniform=True, errors="ignore"
    )
    items = [each for item in found["microdata"] + found.get("json-ld", []) for each in (item, *_graph(item))]
    item = next((each for each in items if "Product" in str(each.get("@type"))), {})
    graph = {key.partition(":")[2]: value for key, value in _object(found["opengraph"]).items()}
    if not item and "price:amount" not in graph:
        return None
    offer, brand = _object(item.get("offers")), item.get("brand")
    price = _text(offer.get("price"), offer.get("lowPrice"), graph.get("price:amount"))
    return {
        "price": price and Price.fromstring(price).amount,
        "currency": _text(offer.get("priceCurrency"), graph.get("price:currency")),
        "sku": _text(item.get("sku"), item.get("productID"), offer.get("sku")),
        "brand": _text(_object(brand).get("name") if _object(brand) else brand),
    }


def next_page(url: str, body: bytes) -> str | None:
    import autopager
    import parsel

    page = parsel.Selector(body.decode())
    base = urljoin(url, page.css("base::attr(href)").get(""))
    links = (
        urljoin(base, href.strip()) for href in autopager.urls(page, baseurl=None, direct=False, prev=False)
    )
    return next((link for link in links if link.startswith("http")), None)


def _graph(item: dict) -> list[dict]:
    return [each for each in item.get("@graph", []) if isinstance(each, dict)]


def _first(value: object) -> object:
    return next(iter(value), None) if isinstance(value, list) else value


def _object(value: object) -> dict:
    return _first(value) if isinstance(_first(value), dict) else {}


def _text(*values: object) -> str | None:
    return next((str(each).strip() for each in map(_first, values) if each), None)

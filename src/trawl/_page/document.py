"""An HTML page as a browser builds it, and the links in it."""

from __future__ import annotations

import re

import turbohtml

from .._core import urls
from .._core.errors import ConfigError

# Inside these, a base element is not the document's.
HIDE_BASE = ("template", "svg", "math")
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_RARE = ("area", "frame", "iframe", "base", "meta", "template", "svg")
_REFRESH = re.compile(r"\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S)
_SELF_CLOSED = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:]]>|\Z)
    | (< (?!br\b) ([A-Za-z][^\s/<>]*+) (?:\s++ [^\s=/<>]++ (?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))?)*+)\s*+/>""",
    re.S | re.X,
)
_SPACE = re.compile(r"[\t\n\f\r ]+")
_MEDIA = frozenset(
    """
    apng avif bmp gif heic ico jpeg jpg jxl png psd svg tif tiff webp
    aac aiff flac m4a mid mp3 oga ogg opus wav wma 3gp avi flv m4v mkv mov mp4 mpeg mpg ogv webm wmv
    eot otf ttf woff woff2
    7z apk bz2 deb dmg exe gz iso jar msi rar rpm tar tgz whl xz zip zst
    """.split()  # noqa: SIM905
)


def is_media(url: str) -> bool:
    """Whether a URL names an image, sound, video, font or archive."""
    return urls.extension_of(url) in _MEDIA


def refresh_target(content: str) -> str | None:
    match = _REFRESH.match(content)
    return match[match.lastindex or 0] if match else None


def select(node: turbohtml.Node, css: str) -> list[turbohtml.Element]:
    try:
        return node.select(css)
    except ValueError as error:
        raise ConfigError(f"{css!r} is not a CSS selector: {error}") from None


def collapsed(text: str) -> str:
    return _SPACE.sub(" ", text).strip(" ")


def html_of(xhtml: str) -> str:
    """HTML takes `<script/>` for a start tag. An XML parser would not, but gives up at the first fault."""
    return _SELF_CLOSED.sub(lambda match: f"{match[1]}></{match[2]}>" if match[1] else match[0], xhtml)


class Document:
    """A page's tree, without the content of its inert templates, and the base URL for its links."""

    def __init__(self, text: str, url: str, encoding: str, *, positions: bool = False) -> None:
        self.tree = turbohtml.parse(text, positions=positions, allow_declarative_shadow_roots=False)
        self.markup = text
        self.encoding = encoding
        self.lacks_templates = False
        rare = list(self.tree.iter_elements(_RARE))
        if templates := [element for element in rare if element.tag == "template"]:
            for template in templates:
                # A template is inert, unless it declares a shadow tree.
                if template.attr("shadowrootmode") is None:
                    template.extract()
                    self.lacks_templates = True
            rare = list(self.tree.iter_elements(_RARE))
        self._only_anchors = True
        self._has_svg = False
        self._refreshes = []
        base = None
        for element in rare:
            if (tag := element.tag) == "meta":
                if (element.attr("http-equiv") or "").strip().lower() == "refresh":
                    self._refreshes.append(refresh_target(element.attr("content") or ""))
            elif tag == "svg":
                self._has_svg = True
            elif tag == "base":
                if base is None and element.closest(", ".join(HIDE_BASE)) is None:
                    base = element.attr("href")
            else:
                self._only_anchors = False
        self.base = url if base is None else urls.resolve_base(base, url)

    @property
    def title(self) -> str | None:
        for element in self.tree.iter_elements("title"):
            if element.namespace is turbohtml.Namespace.HTML:
                return collapsed(element.text)
        return None

    def hrefs(self) -> list[str]:
        """As written, from a, area, frame, iframe and meta refresh."""
        found: list[str]
        if self._only_anchors:
            found = self.tree.xpath("//a/@href")  # type: ignore[assignment]
        else:
            values = (e.attr(LINK_ATTRIBUTES[e.tag]) for e in self.tree.iter_elements(LINK_ATTRIBUTES))
            found = [value for value in values if value is not None]
        if self._has_svg:
            found.extend(filter(None, (a.attr("xlink:href") for a in self.tree.select("svg a:not([href])"))))
        found.extend(filter(None, self._refreshes))
        return found

    def resolve(self, href: str) -> str | None:
        return urls.resolve(href, self.base, self.encoding)

"""An HTML page as a browser builds it, and the links in it."""

from __future__ import annotations

import re

import turbohtml

from . import urls

_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_RARE = ("area", "frame", "iframe", "base", "meta", "template")
_REFRESH = re.compile(r"\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S)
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


def collapsed(text: str) -> str:
    return _SPACE.sub(" ", text).strip(" ")


class Document:
    def __init__(self, text: str, url: str, encoding: str) -> None:
        self.tree = turbohtml.parse(text, positions=False, allow_declarative_shadow_roots=False)
        self.encoding = encoding
        rare = list(self.tree.iter_elements(_RARE))
        if templates := [element for element in rare if element.tag == "template"]:
            for template in templates:
                # A template is inert, unless it declares a shadow tree.
                if template.attr("shadowrootmode") is None:
                    template.extract()
            rare = list(self.tree.iter_elements(_RARE))
        self._only_anchors = True
        self._refreshes = []
        base = None
        for element in rare:
            if element.tag == "meta":
                if (element.attr("http-equiv") or "").strip().lower() == "refresh":
                    self._refreshes.append(refresh_target(element.attr("content") or ""))
            elif element.tag == "base":
                base = element.attr("href") if base is None else base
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
            values = (e.attr(_LINK_ATTRIBUTES[e.tag]) for e in self.tree.iter_elements(_LINK_ATTRIBUTES))
            found = [value for value in values if value is not None]
        found.extend(filter(None, self._refreshes))
        return found

    def resolve(self, href: str) -> str | None:
        return urls.resolve(href, self.base, self.encoding)

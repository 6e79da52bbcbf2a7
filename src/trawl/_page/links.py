"""Links as pages write them: in a refresh, in a `srcset`, to media, in an `embed`, and with a route."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core import urls
from .kinds import media_type, promised_document

_REFRESH = re.compile(r"\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S)
# An address runs to the next space. Unless it ends in a comma, a descriptor follows, up to the next comma.
_CANDIDATE = re.compile(r"([^\s,]\S*)(?:(?<=,)|\s*(\d+(?:\.\d+)?|\.\d+)?[^,]*)", re.A)
# These routes show an application's first page, as the URL without a fragment does.
_HOME_ROUTES = ("#/", "#!/")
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


def may_embed_document(url: str, declared_type: str | None) -> bool:
    """Whether an `embed` or an `object` may show a document, and not a film, an image or a plug-in."""
    media = media_type(declared_type)
    if promised_document(media, url):
        return True
    # An address such as /download?id=7 says nothing, so only its bytes can tell.
    says_nothing = media in ("", "application/octet-stream")
    return says_nothing and not is_media(url) and urls.extension_of(url) != "swf"


def refresh_target(content: str) -> str | None:
    match = _REFRESH.match(content)
    return match[match.lastindex or 0] if match else None


def srcset_candidates(srcset: str | None) -> Iterator[tuple[str, float]]:
    """Each address in a `srcset`, with its width or density. One that has neither counts as `1x`."""
    for address, size in _CANDIDATE.findall(srcset or ""):
        yield address.rstrip(","), float(size or 1)


def page_route(url: str) -> str:
    """On a rendered page, a fragment such as #/prices leads to a page of its own. Any other gives ""."""
    route = urls.route_of(url)
    return "" if route in _HOME_ROUTES else route

"""What a URL says about the page behind it."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from .._core import urls

# To follow such a link may change something, even with GET.
_VERB = r"(?:(?:log|sign)[-_]?(?:out|off)|add(?:[-_]?to[-_]?\w+)?|buy|del(?:ete)?|remove|unsubscribe|vote)"
_ACTION = re.compile(
    rf"[/?&=](?:{_VERB}|cart|basket|checkout|wishlist)(?![a-z0-9-])|[?&][\w-]*(?:nonce|csrf\w*)=", re.I
)


def is_action(url: str) -> bool:
    return _ACTION.search(urls.target_of(url)) is not None


def segments_of(url: str) -> list[str]:
    path = re.sub(r"/index\.\w+$", "/", urls.path_of(url))
    return [unquote(each) for each in path.split("/") if each]


def shape_of(url: str) -> tuple[str, ...]:
    """What the URLs of one kind of page share. Both /2025/05/a-post and /2024/11/another have one shape."""
    *folders, last = segments_of(url) or [""]
    names = sorted({name for name, _ in parse_qsl(urlsplit(url).query)})
    ending = "0" if last.isdecimal() else "*" if last else ""
    return (urls.site_of(url), *(_folder_shape(folders, at) for at in range(len(folders))), ending, *names)


def _folder_shape(folders: list[str], at: int) -> str:
    """The first folder names the kind of page. A later one is more often a category."""
    if any(map(str.isdigit, folders[at])):
        return "0"
    return folders[at] if at == 0 else "*"


def slug_of(url: str) -> str:
    """The part of a URL that often stays when its page moves. It is empty if that would be too vague."""
    last = (segments_of(url) or [""])[-1].casefold()
    slug = re.sub(r"\.(?:html?|php|aspx?)$", "", last)
    return slug if len(slug) >= 4 and not urlsplit(url).query else ""


def folders_above(url: str) -> list[str]:
    """The folder that holds a page, and the site's home page."""
    home = urls.origin_of(url) + "/"
    folder = urls.path_of(url).rstrip("/").rpartition("/")[0]
    return [each for each in dict.fromkeys([home + f"{folder}/".lstrip("/"), home]) if each != url]

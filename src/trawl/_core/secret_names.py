"""What the name of a parameter, a field, a header or a cookie says about its value."""

from __future__ import annotations

import enum
import functools
import re
from urllib.parse import unquote

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LAST_WORD = re.compile(
    "auth|authorization|bearer|hmac|jwt|(?:ws|maps?|dev|user|client)?key|otp|pass|pwd?|session|sid|sig"
)
_ANY_PART = re.compile(
    r"token|secret|passw|passphrase|passcode|signature|credential|sess(?:ion)?id"
    r"|(?:api|app|access|auth|private|subscription|licen[sc]e)key"
)
_CREDENTIAL_HEADERS = frozenset(
    {"cookie", "set-cookie", "set-cookie2", "authentication-info", "proxy-authentication-info"}
)


class Secrecy(enum.Enum):
    """What kind of secret a name stands for."""

    NONE = enum.auto()
    PASSWORD = enum.auto()
    CREDENTIAL = enum.auto()  # It opens the user's account, as an API's key does.
    TOKEN = enum.auto()  # It may also be one that the site has made for a link or a form.
    IF_RANDOM = enum.auto()  # It is a token on one site, and chooses a page on another.


_OWNERS_OF_KEYS = (
    "api|app|access|auth|private|subscription|licen[sc]e|client|consumer|master|developer|service"
    "|signing|encryption"
)
_PLACES = (
    "page|paging|pagination|next|prev|previous|continuation|cursor|scroll|sync|delta|skip|resumption|start"
)
# For a name that looks secret, in lower case and without separators. The first that is found counts.
_SECRECIES = (
    (Secrecy.PASSWORD, r"pass|pwd?$|otp$"),
    (Secrecy.NONE, rf"(?:{_PLACES})token$"),  # It only says where a listing goes on.
    (Secrecy.CREDENTIAL, rf"secret|(?:{_OWNERS_OF_KEYS})key|(?:access|refresh|id|api|auth)token$"),
    (Secrecy.IF_RANDOM, r"^(?:(?:user|account|session)?key|sid|session)$"),
    (Secrecy.NONE, r"key$"),  # as in productKey and sort_key
)
# A key of one of these chooses a page or a record.
_KEY_OF_DATA = re.compile(
    rf"{_PLACES}|product|item|variant|sku|offer|listing|category|brand|article|post|document|file|image"
    "|event|job|issue|project|place|location|search|query|filter|facet|sort|order|group|record|row|object"
    "|entity|primary|foreign|partition|parent|cache|surrogate|idempotency"
)


@functools.lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether the value could be a secret. It errs towards yes, which costs little in a message."""
    # Short words count only at the end of a name, so `api_key` is a secret and `key_count` is not.
    words = _words(name)
    return bool(words and (_LAST_WORD.fullmatch(words[-1]) or _ANY_PART.search("".join(words))))


@functools.lru_cache(maxsize=1024)
def secrecy_of(name: str) -> Secrecy:
    """A closer look, for places where a value that chooses a page must be kept."""
    if not is_secret_name(name):
        return Secrecy.NONE
    letters = re.sub("[^a-z]", "", name.lower())
    return next((secrecy for secrecy, pattern in _SECRECIES if re.search(pattern, letters)), Secrecy.TOKEN)


@functools.lru_cache(maxsize=1024)
def is_unknown_key(name: str) -> bool:
    """Whether a parameter may be the key to a service that no list could name, as `stripe_key` is."""
    if not is_secret_name(name) or secrecy_of(name) is not Secrecy.NONE:
        return False
    *others, last = _words(name)
    return last.endswith("key") and not (others and _KEY_OF_DATA.fullmatch(others[-1]))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(unquote(name))]


def is_secret_field(name: str) -> bool:
    """`is_secret_name`, for a header field."""
    lower = name.lower()
    # Access-Control-Allow-Credentials holds none, and a replay needs it.
    return lower in _CREDENTIAL_HEADERS or (is_secret_name(name) and not lower.startswith("access-control-"))

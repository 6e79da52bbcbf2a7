"""Recognising the passwords and tokens among a spider's arguments."""

from __future__ import annotations

import functools
import re
from typing import Any

from .._core import urls
from .._core.headers import basic_credentials

# These are narrower than the names that logs mask. To overlook `sort_key` or `pass` would mix two jobs.
_PASSWORD_NAME = re.compile("passw|passphrase|passcode|^pwd?$", re.I)
# A mapping's key may be data, such as a shop called Compassworks, so it needs the whole word.
_PASSWORD_KEY = re.compile("passw(?:or[dt]|d|$)|passphrase|passcode|^pwd?$", re.I)
_TOKEN_NAME = re.compile("secret|token|api_?key", re.I)
_LOGIN_NAME = re.compile("(?:^|_|(?=[A-Z]))(?i:auth|login|creds|credentials?)$")
# As in a query, a database's connection string, or JSON.
_PASSWORD_SETTING = re.compile(
    r"""((?:password|passwd|\bpwd)(?: ?=|" ?:)) ?(?:'[^']*'|"(?:[^"\\]|\\.)*"|[^\s&;,]+)""", re.I
)
# "vault:ann" says where the credentials are kept, and "ann:x,bob:y" has several accounts.
_USER_AND_PASSWORD = re.compile(
    r"(?!(?:arn|env|file|keyring|profile|secret|ssm|vault):)([\w.@+-]+):(?![/\\])[^:]*", re.I
)


def is_password_name(name: str) -> bool:
    return _PASSWORD_NAME.search(name) is not None


@functools.lru_cache(maxsize=256)
def _is_password_key(key: str) -> bool:
    return _PASSWORD_KEY.search(key) is not None


def is_token_name(name: str) -> bool:
    """Whether an argument is named like a token. A new token does not make another job."""
    return _TOKEN_NAME.search(name) is not None


@functools.lru_cache(maxsize=256)
def is_login_name(name: str) -> bool:
    """Whether a value of this name may be a user with a password."""
    return _LOGIN_NAME.search(name) is not None


def without_password(value: Any, name: str) -> Any:
    """A value without a password that its name or its text shows. The user stays, to tell accounts apart.

    The caller walks through containers, and gives each entry its key or its container's name.
    """
    if _is_password_key(name) and isinstance(value, str | bytes | int):
        return ""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(map(without_password, value, value._fields))
    if type(value) is not str:
        return value[:1] if is_login_name(name) and _is_user_and_password(value) else value
    if is_login_name(name) and (pair := _USER_AND_PASSWORD.fullmatch(value)):
        return pair[1]
    if name.lower().endswith("authorization") and (credentials := basic_credentials(value)):
        return credentials.partition(b":")[0]
    if "passw" in (lower := value.lower()) or "pwd" in lower:  # This spares a long list of URLs the search.
        value = _PASSWORD_SETTING.sub(r"\1", value)
    return urls.without_passwords(value)


def _is_user_and_password(value: Any) -> bool:
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return is_pair and all(isinstance(each, str) for each in value) and ":" not in value[0]

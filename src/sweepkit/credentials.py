"""Keeping the passwords and tokens in URIs out of everything that is stored or shown."""

import re
from typing import Any

_USER = re.compile(r"(?<=://)(?:[^/\s]*|[^/\s:]*:(?!\d+/)\S*)@")
_QUERY = re.compile(r"(?i)([?&;][\w-]*(?:password|pwd|secret|token|key|sig|signature|credential)=)[^&;\s]*")


def redact(text: str) -> str:
    return _QUERY.sub(r"\1***", _USER.sub("***@", text))


def redact_all(value: Any) -> Any:
    """`redact` for every text within JSON-like content."""
    if isinstance(value, dict):
        return {key: redact_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_all(item) for item in value]
    return redact(value) if isinstance(value, str) else value

"""Catch a post's address that was given in place of its words."""

import re

from itmsc.errors import InputError

_LINK = re.compile(r"""(?i)[<("']?(?:https?://|www\.|[\w.-]+\.(?:com?|org|net|app|social)/)""")


def refuse_bare_links(text: str) -> None:
    """Raises an `InputError` if the text is nothing but links."""
    parts = text.split()
    if parts and all(map(_LINK.match, parts)):
        raise InputError("That is only a link, and ITMSC opens no links. Give the tweet's text.")

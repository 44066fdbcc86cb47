"""Read the names to follow across a table, as people type them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from itmsc import limits
from itmsc.errors import InputError
from itmsc.inputs.names import Name

_TAG = r"[#@$][^\W\d]\w*(?![^\s,;=])"
_WORD = r"[^\s,;=]+"
# A name in quotes, a handle or hashtag, words up to the next of those, or an equals sign.
_TOKEN = re.compile(rf'["“](?P<quoted>[^"”]+)["”]|{_TAG}|{_WORD}(?:\s+(?!{_TAG}){_WORD})*|=')


@dataclass(frozen=True)
class Brand:
    name: str
    aliases: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[Name]:
        return [Name(text) for text in (self.name, *self.aliases)]


def parse_brands(specs: str | Iterable[str]) -> tuple[Brand, ...]:
    """`Nike, Adidas` is two brands, and `Nike=@nikestore #JustDoIt` is one with two aliases."""
    spellings: dict[str, dict[str, None]] = {}
    lines = "\n".join([specs] if isinstance(specs, str) else specs).splitlines()
    for line in filter(str.strip, lines):
        tokens = [match["quoted"] or match[0] for match in _TOKEN.finditer(line)]
        current: dict[str, None] = {}
        in_aliases = False
        for token, following in zip(tokens, [*tokens[1:], None], strict=False):
            if token == "=" and (in_aliases or not current):
                raise InputError(f"“{line[:60]}” has no name. Write Name or Name=alias,alias.")
            if token == "=":
                in_aliases = True
                continue
            if following == "=" or not in_aliases:
                current, in_aliases = spellings.setdefault(token.casefold(), {}), False
            current[token] = None
    if len(spellings) > limits.TARGETS:
        raise InputError(f"There are {len(spellings)} targets; the limit is {limits.TARGETS}.")
    return tuple(Brand(name, tuple(aliases)) for name, *aliases in spellings.values())

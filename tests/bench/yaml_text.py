"""Writes YAML as kubectl does: sorted keys, long text folded, and `|` for text of many lines."""

import json
import re
import textwrap
from collections.abc import Iterator

WIDTH = 80
LOOKS_TYPED = re.compile(r"[0-9.]*|true|false|null|[0-9-]{10}T.*", re.IGNORECASE)
NEEDS_QUOTES = re.compile(r": | #|^[\[{*&!|>'\"%@`]")


def document(value: object) -> str:
    return "---\n" + "".join(f"{line}\n" for line in collection(value, ""))


def collection(value: object, margin: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in sorted(value.items()):
            if item and isinstance(item, dict | list):
                yield f"{margin}{key}:"
                yield from collection(item, margin + "  " * isinstance(item, dict))
            else:
                yield from scalar(f"{margin}{key}: ", item, f"{margin}  ")
    elif isinstance(value, list):
        for item in value:
            if item and isinstance(item, dict):
                first, *rest = collection(item, f"{margin}  ")
                yield from [f"{margin}- {first.lstrip()}", *rest]
            else:
                yield from scalar(f"{margin}- ", item, f"{margin}  ")


def scalar(lead: str, value: object, margin: str) -> list[str]:
    if not isinstance(value, str) or LOOKS_TYPED.fullmatch(value):
        return [lead + json.dumps(value)]
    if "\n" in value:
        return [f"{lead}|-", *(margin + line for line in value.splitlines())]
    if NEEDS_QUOTES.search(value):
        value = "'{}'".format(value.replace("'", "''"))
    if " " not in value:
        return [lead + value]
    first, *rest = textwrap.wrap(
        value, max(WIDTH - len(margin), 40), break_long_words=False, break_on_hyphens=False
    )
    return [lead + first, *(margin + line for line in rest)]

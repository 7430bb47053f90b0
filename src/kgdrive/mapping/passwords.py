"""Finds a password anywhere in a mapping's text, also in a comment or in a source that no rule uses."""

import re

from kgdrive._common.errors import KgdriveError

_PASSWORD = re.compile(
    r"""
    ://[^\s/:@]{0,200}:(?!\d+/|\$\(|\{)[^\s@"]{1,200}@                  # in a URL, after the user
    | [?&;](password|pwd)=(?!\$\(|\{)[^&;\s"']                          # among a URL's options
    | (?<![\w:/-])password(:\s|["']:)\s*(?![\w-]+:\s|""|'{2}|[,}])\S    # the value of a key in YAML
    | [:\#]password>?\s+["']+[^"'\s]                                    # the value of a property in Turtle
    """,
    re.IGNORECASE | re.VERBOSE,
)


def refuse_passwords(text: str, file: str) -> None:
    """Refuses a mapping that holds a password, before a workspace keeps a copy of its `text`."""
    if found := _PASSWORD.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise KgdriveError(
            f"{file}, line {line}: this source has a password, and the workspace would keep a copy of the mapping. "
            "Remove the password. Only --database and $PGPASSWORD are used to connect."
        )

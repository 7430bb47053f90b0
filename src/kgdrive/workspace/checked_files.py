"""Reads and writes the workspace's files so that damage is reported instead of being read as data.

A table's or a model's file has the digest of its content in its name. A JSON document, such as the manifest, has a
format version and is validated by pydantic.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import replacing

# A name as `write_checked` gives it: stem, digest of the content, suffix.
FileName = Annotated[str, Field(pattern=r"^[\w-]+\.[0-9a-f]{24}\.\w+$")]


class Versioned(BaseModel):
    """A stored JSON document that records which version of the format it was written in.

    Each kind of document has its own versions. A subclass's default is the newest that this kgdrive knows.
    """

    format_version: int = 1


_Document = TypeVar("_Document", bound=Versioned)


def write_checked(folder: Path, plain_name: str, content: bytes) -> str:
    """Writes a file and returns its name, which is `plain_name` with the content's digest before the suffix."""
    stem, suffix = plain_name.split(".")
    name = f"{stem}.{_digest(content)}.{suffix}"
    with replacing(folder / name) as file:
        file.write(content)
    return name


def read_checked(path: Path, advice: str) -> bytes:
    """Returns the content of a file from `write_checked`. If it is damaged, the error ends with `advice`."""
    if (content := _verified_content(path)) is None:
        raise KgdriveError(f"{path} is damaged or missing. {advice}")
    return content


def is_sound(path: Path) -> bool:
    """Tells whether a file from `write_checked` is there and undamaged."""
    return _verified_content(path) is not None


def read_versioned(path: Path, kind: type[_Document], advice: str) -> _Document:
    """Parses a JSON document, unless a newer kgdrive wrote it. If it is damaged, the error ends with `advice`."""
    content = path.read_bytes()
    newest = kind.model_fields["format_version"].default
    with suppress(ValidationError):
        if (document := kind.model_validate_json(content)).format_version <= newest:
            return document
    with suppress(ValidationError):
        if (version := Versioned.model_validate_json(content).format_version) > newest:
            raise KgdriveError(f"{path} has format {version}, from a newer kgdrive. Upgrade kgdrive.")
    raise KgdriveError(f"{path} is damaged. {advice}")


def _verified_content(path: Path) -> bytes | None:
    return content if path.is_file() and _digest(content := path.read_bytes()) == path.name.split(".")[1] else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

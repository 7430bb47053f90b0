"""Reads and writes the workspace's files so that damage is reported instead of being read as data.

A table's or a model's file has the digest of its content in its name. A JSON document, such as the manifest, has a
format version and is validated by pydantic.
"""

import hashlib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import replacing

FORMAT_VERSION = 1

# A name as `write_checked` gives it: stem, digest of the content, suffix.
FileName = Annotated[str, Field(pattern=r"^[\w-]+\.[0-9a-f]{24}\.\w+$")]


class Versioned(BaseModel):
    """A stored JSON document that records which version of the format it was written in."""

    format_version: int = FORMAT_VERSION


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
    if path.is_file() and _digest(content := path.read_bytes()) == path.name.split(".")[1]:
        return content
    raise KgdriveError(f"{path} is damaged or missing. {advice}")


def read_versioned(path: Path, kind: type[_Document], advice: str) -> _Document:
    """Parses a JSON document, unless a newer kgdrive wrote it. If it is damaged, the error ends with `advice`."""
    content = path.read_bytes()
    try:
        if (version := Versioned.model_validate_json(content).format_version) > FORMAT_VERSION:
            raise KgdriveError(f"{path} has format {version}, from a newer kgdrive. Upgrade kgdrive.")
        return kind.model_validate_json(content)
    except ValidationError as error:
        raise KgdriveError(f"{path} is damaged. {advice}") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

"""How the workspace's files are named and checked. A damaged file is named, never read as if whole."""

import hashlib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from kgdrive._common.errors import KgdriveError

FORMAT_VERSION = 1

# A name carries the digest of the file's content, so a file never changes and damage shows.
FileName = Annotated[str, Field(pattern=r"^[\w-]+\.[0-9a-f]{24}\.\w+$")]


class Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


_Document = TypeVar("_Document", bound=Versioned)


def content_name(plain_name: str, content: bytes) -> str:
    stem, suffix = plain_name.split(".")
    return f"{stem}.{hashlib.sha256(content).hexdigest()[:24]}.{suffix}"


def read_checked(path: Path, cure: str) -> bytes:
    stem, _, suffix = path.name.split(".")
    if path.is_file() and content_name(f"{stem}.{suffix}", content := path.read_bytes()) == path.name:
        return content
    raise KgdriveError(f"{path} is damaged or missing. {cure}")


def read_versioned(path: Path, kind: type[_Document], cure: str) -> _Document:
    content = path.read_bytes()
    try:
        if (version := Versioned.model_validate_json(content).format_version) > FORMAT_VERSION:
            raise KgdriveError(f"{path} has format {version}, from a newer kgdrive. Upgrade kgdrive.")
        return kind.model_validate_json(content)
    except ValidationError as error:
        raise KgdriveError(f"{path} is damaged. {cure}") from error

"""Writes the triples of `map` to its main output and to the mapping's targets, each in its own format.

Triples arrive as N-Quads lines. Those of a target wait in a temporary file, and no file is replaced before every row
has been checked. A target can lie only inside the folder of the main output.
"""

import gzip
import io
import os
import tarfile
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import RdfFormat, parse, serialize

from kgdrive._common.columns import map_distinct, text_bytes
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive.mapping.build import shown
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.rules import MappingRules
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.targets import COMPRESSIONS, SERIALIZATIONS, SUFFIXES, compression_of, serialization_of
from kgdrive.mapping.term_rules import Term

_NAME_ADVICE = f"in {', '.join(SUFFIXES)}, with or without {', '.join(COMPRESSIONS.values())}"
_NOT_IN_XML = {
    r"^\S+ <[^>]*[^\pL\pM\pN_.>-][\pN.-]*>": "the predicate does not end in a name",
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]": "its text has a control character",
}


@dataclass(frozen=True)
class RdfFile:
    """A file to write. Its path is None for the stream that takes the place of the main output."""

    path: Path | None
    serialization: str = "nquads"
    compression: str | None = None


class Outputs:
    """The main output of one run, and the targets that it has met. `inputs` are the files that must not be replaced."""

    def __init__(self, output: PathLike | BinaryIO, rules: MappingRules, inputs: Collection[Path]) -> None:
        self._output, self._prefixes, self._inputs = output, rules.prefixes, {path.resolve() for path in inputs}
        self._main = _main_file(Path(output)) if isinstance(output, str | os.PathLike) else RdfFile(None)
        self.folder = self._main.path.parent if self._main.path else None
        if self._main.path in self._inputs:
            raise KgdriveError(f"Cannot write {output}: this run reads that file. Give another name.")
        self._files = {self._main.path: self._main}
        targets = [target for term in rules.parts() if isinstance(term, Term) for target in term.targets]
        self._has_targets = bool(targets)
        for target in targets:
            try:
                file = self._target_file(shown(target.access), target.serialization, target.compression)
                if target.access.constant:
                    self._add(file)
            except ValueError as error:
                raise KgdriveError(f"{target.place}: {error}") from None

    def checked(self, table: TripleTable) -> TripleTable:
        """Checks that each triple can be written, and spells its address (see `targets.addressed`) in one way."""
        holds_anything = not self._has_targets and SERIALIZATIONS[self._main.serialization].supports_datasets
        if table.graphs is None or holds_anything:
            return table
        return replace(table, graphs=map_distinct(table.graphs, self._address, pa.string()))

    def lines(self, table: TripleTable) -> list[tuple[str, pa.Array]]:
        """Returns a checked table's N-Quads lines, each array with its target's path, or "" for the main output."""
        found = self._lines_by_path(table)
        for path, lines in found:
            if (file := self._files[Path(path)] if path else self._main).serialization == "rdfxml":
                _check_xml(lines, file)
        return found

    def _lines_by_path(self, table: TripleTable) -> list[tuple[str, pa.Array]]:
        if table.graphs is None or not self._has_targets:
            return [("", lines) for lines in quad_lines(table)]
        graphs, paths = pc.extract_regex(table.graphs, "(?s)^(?P<graph>[^ ]*) ?(?P<path>.*)$").flatten()
        table, encoded = replace(table, graphs=graphs), paths.dictionary_encode()
        codes = encoded.indices.to_numpy()
        rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        by_path = zip(encoded.dictionary.to_pylist(), rows, strict=True)
        return [(path, lines) for path, taken in by_path for lines in quad_lines(table.take(pa.array(taken)))]

    def write(self, groups: Iterable[list[tuple[str, pa.Array]]]) -> int:
        """Writes the results of `lines` to all files, and returns the number of triples."""
        count = 0
        waiting: dict[Path, Path] = {}  # each target's temporary file
        with TemporaryDirectory(prefix=".kgdrive-", dir=self.folder) as scratch, self._main_stream() as stream:

            def main_lines() -> Iterator[memoryview]:
                nonlocal count
                for group in groups:
                    for path, lines in group:
                        count += len(lines)
                        if not path:
                            yield text_bytes(lines)
                            continue
                        with waiting.setdefault(Path(path), Path(scratch, str(len(waiting)))).open("ab") as file:
                            file.write(text_bytes(lines))
                    # The system starts writing to disk and reuses those pages, which costs less than taking new ones.
                    if self.folder and hasattr(os, "posix_fadvise"):
                        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

            self._write_file(self._main, main_lines(), stream)
            for path, file in self._files.items():
                if path and file is not self._main:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with replacing(path, sync=False) as target:
                        self._write_file(file, _line_blocks(waiting.get(path)), target)
        return count

    def _main_stream(self) -> Any:
        return replacing(self._main.path, sync=False) if self._main.path else nullcontext(self._output)

    def _address(self, address: str) -> str:
        graph, *target = address.split(" ", 3)
        try:
            file = self._add(self._target_file(target[2], target[0], target[1] or None)) if target else self._main
        except ValueError as error:
            raise KgdriveError(f"A row's values name a file that cannot be written: {error}") from None
        if graph and not (kind := SERIALIZATIONS[file.serialization]).supports_datasets:
            raise KgdriveError(
                f"The mapping makes named graphs, which {kind.name} cannot hold. "
                f"Write a .nq file in place of {file.path}."
            )
        return graph if file is self._main else f"{graph} {file.path}"

    def _target_file(self, name: str, serialization: str, compression: str | None) -> RdfFile:
        if self.folder is None:
            raise ValueError("targets are written to the folder of the main output. Name that output with -o.")
        path = (self.folder / name).resolve()
        if not path.is_relative_to(self.folder):
            raise ValueError(f"the target {name!r} is outside the output folder, {self.folder}. Give a path inside it.")
        if not serialization_of(path.name):
            raise ValueError(f"the name of the target {name!r} must end {_NAME_ADVICE}.")
        if path in self._inputs or path.is_dir():
            raise ValueError(f"the target {name!r} is a folder, or a file that this run reads. Give another name.")
        return RdfFile(path, serialization, compression)

    def _add(self, file: RdfFile) -> RdfFile:
        if (known := self._files.setdefault(file.path, file)) != file:
            raise ValueError(f"{file.path} is to be written in two formats. Give each a file of its own.")
        return known

    def _write_file(self, file: RdfFile, blocks: Iterable[Any], stream: BinaryIO) -> None:
        """Writes blocks of whole N-Quads lines to `stream`, in the file's format."""
        with _compressed(file, stream) as plain:
            if (kind := SERIALIZATIONS[file.serialization]) in (RdfFormat.N_QUADS, RdfFormat.N_TRIPLES):
                plain.writelines(blocks)
            else:
                quads = (quad for block in blocks for quad in parse(bytes(block), RdfFormat.N_QUADS, lenient=True))
                serialize(quads, plain, kind, prefixes=self._prefixes)


def _main_file(path: Path) -> RdfFile:
    if not (serialization := serialization_of(path.name)):
        raise KgdriveError(f"Cannot write {path}: give a file name that ends {_NAME_ADVICE}.")
    output_path(path, [path.suffix.lower()])
    return RdfFile(path.parent.resolve() / path.name, serialization, compression_of(path.name))


def _check_xml(lines: pa.Array, file: RdfFile) -> None:
    """Refuses the N-Quads lines that RDF/XML cannot express. Oxigraph would write a file that no parser reads."""
    for pattern, problem in _NOT_IN_XML.items():
        if len(found := lines.filter(pc.match_substring_regex(lines, pattern))):
            subject, predicate, _ = found[0].as_py().split(" ", 2)
            raise KgdriveError(
                f"RDF/XML cannot hold the {predicate} of {subject}: {problem}. "
                f"Write a .ttl file in place of {file.path}."
            )


def _line_blocks(path: Path | None) -> Iterator[bytes]:
    with path.open("rb") if path else io.BytesIO() as file:
        while lines := file.readlines(1 << 22):
            yield b"".join(lines)


@contextmanager
def _compressed(file: RdfFile, stream: BinaryIO) -> Iterator[Any]:
    """Yields a stream whose content reaches `stream` compressed. An archive gets one member, named like the file."""
    if file.path is None or file.compression is None:
        yield stream
        return
    member = file.path.name.removesuffix(COMPRESSIONS[file.compression])
    if file.compression == "gzip":
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0) as plain:
            yield plain
    elif file.compression == "zip":
        with (
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as zipped,
            zipped.open(member, "w", force_zip64=True) as entry,
        ):
            yield entry
    else:
        with TemporaryFile(dir=file.path.parent) as whole:  # a tar file states its member's size before the content
            yield whole
            header = tarfile.TarInfo(member)
            header.size = whole.tell()
            whole.seek(0)
            with tarfile.open(fileobj=stream, mode="w:gz" if file.compression == "targz" else "w:xz") as archive:
                archive.addfile(header, whole)

"""Splits files of `smartctl --json` output, or of a history that `imports` translates, into single outputs.

A reading is collected from each output. A broken output is noted as a problem, and does not stop the others.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import TextReader
from kgdrive.formats.json_text import json_values
from kgdrive.sources.decoding import unpack
from kgdrive.sources.merging import IMPORTED
from kgdrive.sources.smartctl.clock import believed_moment, moments_in_file, stated_time
from kgdrive.sources.smartctl.imports.formats import HistoryFormat, format_of
from kgdrive.sources.smartctl.reading import SmartctlReading, parse_output

# An output starts with a brace that is not indented. After one that was cut off, the next may start within a line.
_OUTPUT_START = re.compile(r'^\{|\{(?=\s*"json_format_version")', re.MULTILINE)


@dataclass
class SmartctlOutputs:
    """Collects the readings from several files.

    Attributes:
        readings: One reading for each output of smartctl.
        problems: A message for each file or output that could not be read, or whose time was not believed.
    """

    readings: list[SmartctlReading] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def read(self, content: bytes, name: str, modified: int) -> None:
        """Adds the outputs of a file that was last `modified` at that many seconds since 1970."""
        if len(content) > limits.JSON_BYTES:
            raise KgdriveError(f"{name} is larger than {limits.JSON_BYTES >> 20} MB. Split it into several files.")
        count_before = len(self.readings) + len(self.problems)
        # smartctl's text has the locale's digit separators, and whatever bytes a drive gives as its name.
        text = TextReader(io.BytesIO(content), "utf-8", errors="replace").read()
        history_format = format_of(text, name)
        outputs = list(self._imported(history_format, text, name) if history_format else self._outputs(content, name))
        moments = moments_in_file([output for _, output in outputs], modified)
        for (line, output), moment in zip(outputs, moments, strict=True):
            source = name if line == 1 else f"{name}, line {line}"
            try:
                self.readings.append(parse_output(output, source, moment))
            except ValueError as error:
                self.problems.append(f"{source}: passed over, since {error}.")
                continue
            if (time := stated_time(output)) is not None and not believed_moment(output):
                self.problems.append(
                    f"{source}: its time, {time} seconds since 1970, cannot be true, so it is dated {moment.day}. "
                    "Check the host's clock."
                )
        if len(self.readings) + len(self.problems) == count_before:
            self.problems.append(f"{name}: passed over, since it is empty.")

    def unpack(self) -> None:
        """Decodes the packed raw values that smartctl leaves alone, such as a Seagate's error rates, as for tables."""
        columns = set[str]().union(*(reading.values for reading in self.readings))
        for column in (name for name in columns if name.endswith("_raw")):
            packed_column = column.replace("_raw", "_packed")
            readings = [each for each in self.readings if column in each.values and packed_column not in each.values]
            raw = pa.array([each.values[column] for each in readings], pa.int64())
            models = pa.array([each.model for each in readings], pa.string())
            decoded, packed = unpack(int(column.split("_")[1]), raw, pa.repeat(False, len(readings)), models)
            for reading, value, reported in zip(readings, decoded.to_pylist(), packed.to_pylist(), strict=True):
                if reported is not None:
                    reading.values |= {column: value, packed_column: reported}

    def _imported(self, history_format: HistoryFormat, text: str, name: str) -> Iterator[tuple[int, object]]:
        try:
            for line, output in history_format.read(text, name, self.problems):
                yield line, output | {IMPORTED: history_format.source}
        except KgdriveError as error:
            self.problems.append(str(error))

    def _outputs(self, content: bytes, name: str) -> Iterator[tuple[int, object]]:
        """Yields each output with its line. Each is parsed separately, unless the file is one JSON array."""
        try:
            text = TextReader(io.BytesIO(content), "utf-8", newline="").read()
        except UnicodeDecodeError:
            self.problems.append(f"{name}: passed over, since it is not UTF-8 text. Save it as UTF-8.")
            return
        is_array = re.match(r"\s*\[\s*\{", text)
        starts = [] if is_array else [found.start() for found in _OUTPUT_START.finditer(text)]
        first_line = 1
        for start, end in zip([0, *starts], [*starts, len(text)], strict=True):
            try:
                for line, value in json_values(text[start:end], name, line=first_line):
                    yield from ((line, output) for output in (value if isinstance(value, list) else [value]))
            except KgdriveError as error:
                self.problems.append(str(error))
            first_line += text.count("\n", start, end)

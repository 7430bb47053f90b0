"""Splits files of `smartctl --json` output into single outputs, and collects a reading from each.

A broken output is noted as a problem, and does not stop the others from being read.
"""

import io
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import TextReader
from kgdrive.formats.json_text import json_values
from kgdrive.sources.decoding import unpack
from kgdrive.sources.smartctl.reading import SmartctlReading, parse_output
from kgdrive.sources.smartctl.values import without_none

# An output starts with a brace that is not indented. After one that was cut off, the next may start within a line.
_OUTPUT_START = re.compile(r'^\{|\{(?=\s*"json_format_version")', re.MULTILINE)


@dataclass
class SmartctlOutputs:
    """Collects the readings from several files.

    Attributes:
        columns: The columns to keep. Other values are dropped.
        readings: One reading for each output of smartctl.
        problems: A message for each file or output that could not be read.
    """

    columns: Container[str]
    readings: list[SmartctlReading] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def read(self, content: bytes, name: str, modified: int) -> None:
        """Adds a file's outputs. One that states no time gets the previous output's, or else `modified`."""
        if len(content) > limits.JSON_BYTES:
            raise KgdriveError(f"{name} is larger than {limits.JSON_BYTES >> 20} MB. Split it into several files.")
        try:
            text = TextReader(io.BytesIO(content), "utf-8", newline="").read()
        except UnicodeDecodeError:
            self.problems.append(f"{name}: passed over, since it is not UTF-8 text. Save it as UTF-8.")
            return
        time = modified
        count_before = len(self.readings) + len(self.problems)
        for line, output in self._outputs(text, name):
            source = name if line == 1 else f"{name}, line {line}"
            try:
                call = parse_output(output, source, time)
            except ValueError as error:
                self.problems.append(f"{source}: passed over, since {error}.")
                continue
            call.values = {column: value for column, value in call.values.items() if self._keeps(column)}
            self.readings.append(call)
            time = call.time or time
        if len(self.readings) + len(self.problems) == count_before:
            self.problems.append(f"{name}: passed over, since it is empty.")

    def unpack(self) -> None:
        """Decodes the packed raw values that smartctl leaves alone, such as a Seagate's error rates, as for tables."""
        for column in {column for call in self.readings for column in call.values if column.endswith("_raw")}:
            packed_column = column.replace("_raw", "_packed")
            calls = [call for call in self.readings if column in call.values and packed_column not in call.values]
            raw = pa.array([call.values[column] for call in calls], pa.int64())
            models = pa.array([call.model for call in calls], pa.string())
            decoded, packed = unpack(int(column.split("_")[1]), raw, pa.repeat(False, len(calls)), models)
            for call, value, reported in zip(calls, decoded.to_pylist(), packed.to_pylist(), strict=True):
                call.values |= without_none({column: value, packed_column: reported})

    def _keeps(self, column: str) -> bool:
        # A packed number is kept with its raw value, since it tells `unpack` that the value is decoded already.
        return column.replace("_packed", "_raw") in self.columns

    def _outputs(self, text: str, name: str) -> Iterator[tuple[int, object]]:
        """Yields each output with its line. Each is parsed separately, unless the file is one JSON array."""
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

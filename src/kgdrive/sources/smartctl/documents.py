"""The calls in a file. A broken output is reported, and costs no other."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import json_values
from kgdrive.sources.decoding import unpack
from kgdrive.sources.smartctl.reading import SmartctlReading, read_call
from kgdrive.sources.smartctl.values import present

# Inside an output, braces are indented. One that was cut off may also have the next on its last line.
_OUTPUT_START = re.compile(r'^\ufeff?\{|\{(?=\s*"json_format_version")', re.MULTILINE)


@dataclass
class Documents:
    columns: Container[str]  # those to keep
    calls: list[SmartctlReading] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def read(self, content: bytes, name: str, modified: int) -> None:
        """An output with no time takes that of the one before it, or else the file's."""
        if len(content) > limits.JSON_BYTES:
            raise KgdriveError(f"{name} is larger than {limits.JSON_BYTES >> 20} MB. Split it into several files.")
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            self.problems.append(f"{name}: passed over, since it is not UTF-8 text. Save it as UTF-8.")
            return
        time, first, known_problems = modified, len(self.calls), len(self.problems)
        for line, output in self._outputs(text, name):
            source = name if line == 1 else f"{name}, line {line}"
            try:
                call = read_call(output, source, time)
            except ValueError as error:
                self.problems.append(f"{source}: passed over, since {error}.")
                continue
            call.values = {column: value for column, value in call.values.items() if self._keeps(column)}
            self.calls.append(call)
            time = call.time or time
        if (first, known_problems) == (len(self.calls), len(self.problems)):
            self.problems.append(f"{name}: passed over, since it is empty.")

    def unpack(self) -> None:
        """Decode what smartctl shows as one number, such as a Seagate's error rates, as tables are decoded."""
        for column in {column for call in self.calls for column in call.values if column.endswith("_raw")}:
            packed_column = column.replace("_raw", "_packed")
            calls = [call for call in self.calls if column in call.values and packed_column not in call.values]
            raw = pa.array([call.values[column] for call in calls], pa.int64())
            models = pa.array([call.model for call in calls], pa.string())
            decoded, packed = unpack(int(column.split("_")[1]), raw, pa.repeat(False, len(calls)), models)
            for call, value, reported in zip(calls, decoded.to_pylist(), packed.to_pylist(), strict=True):
                call.values |= present({column: value, packed_column: reported})

    def _keeps(self, column: str) -> bool:
        return column.replace("_packed", "_raw") in self.columns  # a packed number marks its value as decoded

    def _outputs(self, text: str, name: str) -> Iterator[tuple[int, object]]:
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

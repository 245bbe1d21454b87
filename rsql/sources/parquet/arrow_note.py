"""Finds the durations in the Arrow schema that Arrow's writers put in a Parquet file's footer.

Nearly every file has such a note, and importing PyArrow to read it would add a third to a small command's time. So this
follows the few offsets that it needs through the FlatBuffer, by Arrow's Message.fbs and Schema.fbs.
"""

import base64
import struct

# The place of a field in its table.
_MESSAGE_HEADER, _SCHEMA_FIELDS, _FIELD_TYPE_ID, _FIELD_TYPE, _DURATION_UNIT = 2, 1, 2, 3, 0
_DURATION_ID = 18
_UNITS, _DEFAULT_UNIT = ("s", "ms", "us", "ns"), "ms"


def duration_units(note: bytes) -> list[str | None]:
    """For each column, its unit if it is a duration. A note that is damaged names no columns."""

    def number(format: str, at: int) -> int:
        return int(struct.unpack_from(format, message, at)[0])

    def follow(at: int) -> int:
        return at + number("<I", at)

    def field(table: int, place: int) -> int:
        """Where a table holds a field; 0 if it has the default."""
        index = table - number("<i", table)
        offset = number("<H", index + 4 + 2 * place) if 4 + 2 * place < number("<H", index) else 0
        return offset and table + offset

    def unit(column: int) -> str | None:
        if number("<B", field(column, _FIELD_TYPE_ID)) != _DURATION_ID:
            return None
        at = field(follow(field(column, _FIELD_TYPE)), _DURATION_UNIT)
        return _UNITS[number("<h", at)] if at else _DEFAULT_UNIT

    try:
        # A message starts with its length, and in all but the oldest files with a marker before that.
        message = base64.b64decode(note).removeprefix(b"\xff\xff\xff\xff")[4:]
        columns = follow(field(follow(field(follow(0), _MESSAGE_HEADER)), _SCHEMA_FIELDS))
        return [unit(follow(columns + 4 + 4 * at)) for at in range(number("<I", columns))]
    except (ValueError, IndexError, struct.error):
        return []

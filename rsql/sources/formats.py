"""The formats of file that rsql reads. A new one is a reader and an entry here."""

from typing import NamedTuple

_TEXT_OPENER = "rsql.sources.text.files:open_text_files"


class FileFormat(NamedTuple):
    """Functions are given by name, so that a format's libraries are imported only when it is read."""

    extensions: tuple[str, ...]
    first_bytes: bytes | None = None  # these tell the format of a file whose name does not
    opener: str = _TEXT_OPENER  # (backend, files, options, title) to a Source
    sheet_reader: str = ""  # for the text opener: (path, label, options) to a Sheet
    has_sheets: bool = False


PARQUET = FileFormat((".parquet", ".parq", ".pq"), b"PAR1\x15", opener="rsql.sources.parquet.files:open_parquet")
CSV = FileFormat((".csv", ".tsv"), sheet_reader="rsql.sources.text.delimited:read_delimited")
FORMATS = (
    PARQUET,
    CSV,
    FileFormat((".jsonl", ".ndjson", ".json"), b'{"', sheet_reader="rsql.sources.text.jsonl:read_jsonl"),
    FileFormat(
        (".xlsx", ".xlsm", ".xls", ".ods"),
        b"PK\x03\x04",
        sheet_reader="rsql.sources.text.workbook:read_workbook",
        has_sheets=True,
    ),
    FileFormat((".arff",), sheet_reader="rsql.sources.text.arff_files:read_arff"),
)
BY_EXTENSION = {extension: format for format in FORMATS for extension in format.extensions}

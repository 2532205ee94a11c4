"""A file as tables, whichever container it is."""

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.tables.containers import delimited, json_records, parquet, workbook
from linktopics.reading.tables.table import Table


def open_tables(file: InputFile, context: Context, *, of_links: bool = False) -> list[Table]:
    """One table, or several from a workbook or a graph."""
    if workbook.recognises(file):
        return workbook.read(file, context)
    if parquet.recognises(file):
        return [parquet.read(file)]
    if json_records.recognises(file):
        return json_records.read(file, of_links=of_links)
    return [delimited.read(file, context, spaces=of_links)]

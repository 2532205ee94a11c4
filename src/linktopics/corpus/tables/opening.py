"""A file as a table, whichever container it is."""

from linktopics.corpus.files import InputFile
from linktopics.corpus.options import Context
from linktopics.corpus.tables import delimited, json_records
from linktopics.corpus.tables.table import Table


def open_table(file: InputFile, context: Context, *, of_links: bool = False) -> Table:
    if json_records.recognises(file):
        keys = json_records.LINK_KEYS if of_links else json_records.DOCUMENT_KEYS
        return json_records.read(file, keys)
    return delimited.read(file, context, spaces=of_links)

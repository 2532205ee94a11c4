"""From files, folders and tables to a `Corpus`.

To add a file format, give it a row in `formats.FORMATS`, the table of recognisers and readers.

- `read`: `read_corpus`, which runs the steps below.
- `folders`: which of a folder's files to read.
- `formats`: the table of formats, and detection.
- `tables`, `citations`, `papers`, `counts`: the readers. Those of notes are in `linktopics.notes`.
- `assembly`: counting the words and matching the links.
- `openalex`: downloading works from that service, as a file to read.
- `companions`: files of classes and folds, and a draft with its bibliography.
"""

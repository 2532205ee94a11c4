"""What is written for people and for other programs.

public        A model as it may be shared: no private documents, and only some front matter.
report/       The report, one offline HTML page.
live/         The same page, served with a pane that follows the notes as they are written.
export        `export_files`: which files are written, and the wikilink list.
model_tables  A link model as tables, for CSV, Excel, pandas and pyLDAvis.
spreadsheets  Writing CSV and Excel files in which text is never run as a formula.
graphml       Writing any graph as GraphML.
vosviewer     VOSviewer's maps, with links, coupling and co-citation.
figures       The map, the trends and the topics' words, for a paper or a notebook.
word_files    A word model's pairs, and the plot of its normaliser.
bibliography  Cited works as RIS or BibTeX.
"""

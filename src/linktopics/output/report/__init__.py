"""The report: one offline HTML page, which draws itself from the JSON inside it.

making         `make_report`, which gathers the data and cuts it to size.
document_data  The data on each document: key words, metadata, links and suggestions.
group_data     The data on topics and communities, with word graphs, trends and the map.
html_page      The page itself, and the cleaning of users' text for it.
assets/        The template, styles and scripts.
"""

"""The report: one offline HTML page, and the data inside it."""

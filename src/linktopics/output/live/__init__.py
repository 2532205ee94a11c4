"""`serve`: the report's page, with a pane that follows the note that was saved last.

pane     What is shown for one note, without waiting for a sync.
session  The model in memory: following its notes and its file, answering, and editing.
server   The HTTP routes, who may use them, and the folder's watcher.

The pane's script is `report/assets/live.js`.
"""

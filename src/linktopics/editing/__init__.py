"""Writing suggested links into notes, only where that is known to be safe.

- `placing`: lists of suggestions with what could be written for each, for commands and reports.
- `editor`: the checks on both files, and the edit itself, written or as a patch.
- `anchor_text`: which words of a note name the target.
- `plain_prose`: the allow-list of the places where a link may stand.
- `link_forms`: the syntax of a new link, and the line under "See also".
- `addresses`: the URLs that open a note.
"""

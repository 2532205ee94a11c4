"""`[[note]]`, `[[folder/note#heading|label]]` and `![[embedded note]]`."""

import re

from linktopics.reading.pages.page import Mention

# `[[1]](address)` is an ordinary link whose label has brackets.
WIKILINK = re.compile(r"\[\[(?<!\\\[\[)(?!\[)([^\[\]\n`]{1,1000})\]\](?!\([^\s()]+\))")


def mention(match: re.Match[str]) -> Mention:
    # In a table the bar is written `\|`.
    target, _, label = match[1].replace("\\|", "|").partition("|")
    # After an embed's bar comes its size.
    is_embed = match.string[match.start() - 1 : match.start()] == "!"
    label = "" if is_embed else label.strip()
    return Mention(target.strip(), by_name=True, label=label)

// Opening a note, and the words in it that a suggested link would go on.

const WAYS_TO_OPEN = {
  site: { label: "Open on the site", start: /^https?:\/\//, target: "_blank" },
  obsidian: { label: "Open in Obsidian", start: /^obsidian:\/\/open\?/ },
  file: { label: "Open the file", start: /^\.\//, target: "_blank" },
};

/** Each link comes after its separator. */
const openers = (place) =>
  Object.entries(WAYS_TO_OPEN).map(([way, { label, start, target }]) => {
    const href = data.notes.addresses[way]?.[place] ?? "";
    const link = { href, target, rel: "noopener noreferrer" };
    return start.test(href) && [" · ", html("a", link, `${label}\u00a0↗`)];
  });

/** Words that could mean several notes are never linked. */
const sharedTitles = once(() => {
  const counts = tally(range(documents.ids.length).map((place) => folded(bareTitle(place))));
  return new Set(counts.filter(([, count]) => count > 1).map(([title]) => title));
});

/** An undirected link may go in either note. */
function placeLine(source, target) {
  const { places } = data.notes;
  const found = places[[source, target]];
  if (!found && !data.fit.directed && places[[target, source]]) return placeLine(target, source);
  if (!found) {
    const links = openers(source).filter(Boolean);
    const why = sharedTitles().has(folded(bareTitle(target)))
      ? ", since several notes have the target's name"
      : "";
    const where = ["in ", html("bdi", null, bareTitle(source)), ": no plain words to link", why];
    return links.length > 0 && html("li", null, where, links);
  }
  const [line, words] = found;
  const where = ["in ", html("bdi", null, bareTitle(source)), `, line ${line}: link “`];
  return html("li", null, where, html("bdi", null, words), "”", openers(source));
}

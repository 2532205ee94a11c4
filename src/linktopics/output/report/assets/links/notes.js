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

function placeLine(source, target) {
  const found = data.notes.places[[source, target]];
  if (!found) {
    const links = openers(source).filter(Boolean);
    const note = html("bdi", null, bareTitle(source));
    return links.length > 0 && html("li", null, "in ", note, ": no place found for the link", links);
  }
  const [line, words] = found;
  const where = ["in ", html("bdi", null, bareTitle(source)), `, line ${line}: link “`];
  return html("li", null, where, html("bdi", null, words), "”", openers(source));
}

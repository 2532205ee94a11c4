// A document's metadata, and conditions on it: name=value, !=, <, <=, > and >=.
// The rules are those of corpus/conditions.py, which has made the columns and found their types.

const { metadata } = documents;

/** The list of the documents that pass the filter and meet these conditions too. */
const filterAddress = (...more) => addressWith([...new Set([...where, ...more])], "documents");

function metadataCard(place) {
  const entry = ({ name, values, cells }) => {
    const link = (code) =>
      html("a", { href: filterAddress(`${name}=${values[code]}`), dir: "auto" }, values[code]);
    return [
      html("dt", { dir: "auto" }, name),
      html("dd", null, list(cells[place], link, { first: 12 })),
    ];
  };
  const known = metadata.filter(({ cells }) => cells[place].length > 0);
  return (
    known.length > 0 &&
    card(
      { title: "Details", note: "Select a value to list the documents that share it." },
      html("dl", { class: "details" }, known.map(entry)),
    )
  );
}

const rules = documents.conditions;
const OPERATORS = {
  "<": (one, other) => one < other,
  "<=": (one, other) => one <= other,
  ">": (one, other) => one > other,
  ">=": (one, other) => one >= other,
};
const equal = (one, other) => one === other;

/** Why a condition cannot be applied. */
class Refusal extends Error {}

/** The derived columns go by other names where the metadata has taken theirs. */
const { confidence: CONFIDENCE, under: FOLDER, keyword: KEYWORD } = rules.names;
const communityColumn = (level) => rules.names[level === data.level ? "community" : `level${level}`];

const ownColumn = (values, type) => ({ values, cells: values.map((_, place) => [place]), ...type });

const filterColumns = new Map([
  ["id", ownColumn(documents.ids, rules.id)],
  ["title", ownColumn(range(documents.ids.length).map(bareTitle), rules.title)],
  ...[...metadata, ...rules.derived].map((column) => [column.name, column]),
]);

const columnNamed = (name) => filterColumns.get(name);
const yearOf = (place) => Number(columnNamed("year")?.values[columnNamed("year").cells[place][0]]);

/** A condition's value, or null if it is not written as one of this kind. */
function targetOf(kind, text) {
  if (kind === "text" || !new RegExp(`^(?:${rules.syntax[kind].pattern})$`).test(text)) return null;
  if (kind === "date") return text.replace("t", " ");
  if (kind === "time") return text[1] === ":" ? `0${text}` : text;
  return kind === "boolean" ? rules.booleans[text] : Number(text.replace(/[,% ]/g, ""));
}

/** A date is compared as precisely as the target is written. */
function compared({ kind, values, readings }, holds, target) {
  const completed = (reading) =>
    rules.ends[kind]?.map((end) => (reading + end.slice(reading.length)).slice(0, target.length));
  return values.map((value, code) => {
    const own = readings[code] ?? [rules.ends[kind] ? value : Number(value)];
    const extremes = own.flatMap((reading) => completed(reading) ?? reading);
    const answers = new Set(extremes.map((one) => holds(one, target)));
    if (answers.size > 1 && own.length > 1) {
      const meanings = own.join(" or ");
      throw new Refusal(`The cell “${value}” may mean ${meanings}, and no other cell settles it.`);
    }
    if (answers.size > 1 && holds !== equal) {
      throw new Refusal(`The cell “${value}” is less precise than that. Give a less precise value.`);
    }
    return answers.has(true) && answers.size === 1;
  });
}

function refuseMisfit(kind, cell) {
  if (cell === null) return;
  throw new Refusal(`The cell “${cell}” is not ${rules.syntax[kind].noun}. Compare with = or !=.`);
}

/** For each value, whether it meets the condition. != gives those that are equal. */
function valuesMeeting(column, sign, wanted) {
  const { kind, values, misfit } = column;
  const plain = (value) => folded(value).trim();
  const text = plain(wanted);
  const [target, holds] = [targetOf(kind, text), OPERATORS[sign]];
  if (!holds) {
    const glob = escapedForPattern(text).replace(/(\\\*)+/g, ".*").replaceAll("\\?", ".");
    const pattern = new RegExp(`^${glob}$`, "su");
    const met = values.map((value) => pattern.test(plain(value)));
    if (target !== null) return compared(column, equal, target).map((is, code) => is || met[code]);
    if (met.includes(true) || kind === "text" || misfit !== null || /[*?]/.test(text)) return met;
  } else if (kind === "text") {
    const ordered = ["number", "percentage", "date", "time"];
    const meant = ordered.find((one) => targetOf(one, text) !== null);
    if (meant) refuseMisfit(meant, misfit);
    return values.map((value) => holds(plain(value), text));
  } else if (target !== null) {
    refuseMisfit(kind, misfit);
    return compared(column, holds, target);
  }
  const { noun, example } = rules.syntax[kind];
  throw new Refusal(
    `“${wanted}” is not ${noun}, as the values are. Write it as ${example}. ` +
      "For a range, give two conditions, with >= and <=.",
  );
}

/** {text, holds(place)}, or {text, fault}. One value of a list is enough to meet a condition. */
function conditionOf(text) {
  const split = (signs) =>
    text.match(new RegExp(`^\\s*([^=]+?)\\s*(${signs})\\s*([^\\s=].*?)\\s*$`, "s"));
  const [, name, sign, wanted] = split("[!<>]?=") ?? split("[<>]") ?? [];
  if (!wanted) return { text, fault: "Write name=value, or use !=, <, <=, > or >=." };
  const names = [...filterColumns.keys()];
  const column =
    columnNamed(name) ?? columnNamed(names.find((one) => folded(one).trim() === folded(name)));
  if (!column) {
    return { text, fault: `No document has a “${name}”. The names are: ${names.join(", ")}.` };
  }
  try {
    const met = valuesMeeting(column, sign, wanted);
    const holds = (place) => column.cells[place].some((code) => met[code]) !== (sign === "!=");
    return { text, holds };
  } catch (error) {
    if (error instanceof Refusal) return { text, fault: error.message };
    throw error;
  }
}

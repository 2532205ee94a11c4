// A document's metadata, and conditions on it: name=value, !=, <, <=, > and >=.
// The rules are those of corpus/conditions.py, which has found the type of each column.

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

/** The page adds columns of its own, under names that the metadata does not use. */
const freeName = (name) => (metadata.some((one) => one.name === name) ? freeName(`${name}_`) : name);
const [CONFIDENCE, FOLDER, KEYWORD] = ["confidence", "under", "keyword"].map(freeName);
const communityColumn = (level) => freeName(level === data.level ? "community" : `level${level}`);

/** A column from each document's list of texts. */
function derivedColumn(kind, textsOf) {
  const codes = new Map();
  const codeOf = (text) => codes.get(text) ?? codes.set(text, codes.size).size - 1;
  const cells = documents.ids.map((_, place) => [...new Set(textsOf(place))].map(codeOf));
  return { values: [...codes.keys()], cells, kind, misfit: null, readings: {} };
}

function textsIn(name, place) {
  const column = metadata.find((one) => one.name === name);
  return column ? column.cells[place].map((code) => column.values[code]) : [];
}

/** A note in a/b is under both a and a/b. */
const foldersAbove = (place) =>
  textsIn("folder", place).flatMap((folder) =>
    folder.split("/").map((_, depth, parts) => parts.slice(0, depth + 1).join("/")),
  );

/** Keywords and tags, with one spelling for the likes of "Thin films" and "thin-film (TF)". */
function keywordColumn() {
  const written = (place) => [...textsIn("keywords", place), ...textsIn("tags", place)];
  const counts = tally(documents.ids.flatMap((_, place) => written(place)));
  const [byKey, spellings] = [new Map(), new Map()];
  for (const [text] of counts) {
    const key = spaced(text.replace(/\s\(\w+\)$/, "")).replace(/(?<=[a-z]{2}[a-rt-z])s /g, " ").trim();
    if (!byKey.has(key || text)) byKey.set(key || text, text);
    spellings.set(text, byKey.get(key || text));
  }
  return derivedColumn("text", (place) => written(place).map((text) => spellings.get(text)));
}

const numberColumn = (numberOf) =>
  derivedColumn("number", (place) => (numberOf(place) >= 0 ? [`${numberOf(place)}`] : []));

const ownColumn = (values, type) => ({ values, cells: values.map((_, place) => [place]), ...type });

/** Each column is made when it is first asked for. */
const filterColumns = new Map(
  [
    ["id", () => ownColumn(documents.ids, rules.id)],
    ["title", () => ownColumn(range(documents.ids.length).map(bareTitle), rules.title)],
    ...metadata.map((column) => [column.name, () => column]),
    [FOLDER, () => derivedColumn("text", foldersAbove)],
    [KEYWORD, keywordColumn],
    documents.standing && [
      CONFIDENCE,
      () => numberColumn((place) => (unplaced.has(place) ? NaN : documents.standing.confidence[place])),
    ],
    ...(hasCommunities ? levels : []).map((_, level) => [
      communityColumn(level),
      () => numberColumn((place) => communityOf(place, level)),
    ]),
  ]
    .filter(Boolean)
    .map(([name, make]) => [name, once(make)]),
);

const columnNamed = (name) => filterColumns.get(name)?.();
const yearOf = (place) => Number(textsIn("year", place)[0]);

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

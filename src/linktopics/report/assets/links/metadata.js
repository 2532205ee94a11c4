// A document's metadata, and conditions on it: name=value, !=, >= and <=.

const { metadata } = documents;
const filterAddress = (conditions) => address("documents", ...conditions);

function metadataCard(place) {
  const entry = ({ name, values, cells }) => {
    const link = (code) =>
      html("a", { href: filterAddress([`${name}=${values[code]}`]), dir: "auto" }, values[code]);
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

const numberOf = (text) => (text.trim() ? Number(text) : NaN);

/** Numbers are compared as numbers, and text without case or accents. */
function valueTest(sign, wanted) {
  const [number, text] = [numberOf(wanted), folded(wanted)];
  if (sign === ">=" || sign === "<=") {
    const inOrder = (one, other) => (sign === ">=" ? one >= other : one <= other);
    if (Number.isNaN(number)) return (value) => inOrder(folded(value), text);
    // A date such as 2020-05-17 counts as its year.
    return (value) => inOrder(parseFloat(value), number);
  }
  const glob = escapedForPattern(text).replace(/(\\\*)+/g, ".*").replaceAll("\\?", ".");
  const pattern = new RegExp(`^${glob}$`, "su");
  return (value) => pattern.test(folded(value).trim()) || numberOf(value) === number;
}

/** {text, holds(place)}, or {text, fault}. One value of a list is enough to meet a condition. */
function conditionOf(text) {
  const [, name, sign, wanted] = text.match(/^\s*(.+?)\s*([!<>]?=)\s*(.*?)\s*$/s) ?? [];
  if (!wanted) return { text, fault: "Write name=value, name!=value, name>=value or name<=value." };
  const column =
    metadata.find((one) => one.name === name) ??
    metadata.find((one) => folded(one.name).trim() === folded(name));
  if (!column) {
    const names = metadata.map((one) => one.name).join(", ") || "none";
    return { text, fault: `No document has a “${name}”. The names are: ${names}.` };
  }
  const met = column.values.map(valueTest(sign, wanted));
  const holds = (place) => column.cells[place].some((code) => met[code]) !== (sign === "!=");
  return { text, holds };
}

function filterBox(conditions) {
  const texts = conditions.filter(({ fault }) => !fault).map(({ text }) => text);
  const faults = conditions.filter(({ fault }) => fault);
  const input = html("input", {
    "aria-label": "Add a condition",
    placeholder: "Filter: name=value, !=, >= or <=",
    value: faults[0]?.text,
    list: "names",
    autocomplete: "off",
    spellcheck: "false",
    onkeydown: ({ key, isComposing }) => {
      if (key !== "Enter" || isComposing || !input.value.trim()) return;
      location.hash = filterAddress([...texts, input.value.trim()]);
    },
  });
  const names = metadata.map(({ name }) => html("option", { value: `${name}=` }));
  const remover = (text) => {
    const href = filterAddress(texts.filter((other) => other !== text));
    return html("li", null, html("a", { href, "aria-label": `Remove ${text}` }, text, " ×"));
  };
  return html(
    "div",
    { class: "filter" },
    input,
    html("datalist", { id: "names" }, names),
    hint(`By ${metadata.map(({ name }) => name).join(", ")}. In a value, * stands for any text.`),
    faults.map(({ text, fault }) =>
      html("p", { role: "alert" }, `“${text}” is not applied. ${fault}`),
    ),
    html("ul", { class: "chips" }, texts.map(remover)),
  );
}

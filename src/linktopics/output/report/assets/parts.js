// The pieces that views are made of.

const muted = (...text) => html("p", { class: "muted" }, text);
const hint = (...text) => html("p", { class: "hint" }, text);
const command = (text) => html("code", null, text);
const stack = (...children) => html("div", { class: "stack" }, children);
const columns = (...children) => html("div", { class: "columns" }, children);
const legend = (...children) => html("div", { class: "legend" }, children);
const moreLink = (href, text) => html("a", { class: "more", href }, `${text} →`);

function heading({ eyebrow, title, lead }, ...rest) {
  return html(
    "header",
    { class: "heading" },
    eyebrow && html("p", { class: "eyebrow" }, eyebrow),
    html("h1", { dir: "auto", class: title.length > 50 && "long" }, title),
    lead && html("p", { class: "lead" }, lead),
    rest,
  );
}

function card({ title, note, more }, ...content) {
  return html(
    "section",
    { class: "card", "aria-label": title },
    html("header", null, html("h2", null, title), more, note && hint(note)),
    content,
  );
}

/** The opening of a report: its title, a sentence, and figures as [number, name] pairs. */
function hero(lead, figures) {
  const fact = ([value, name]) =>
    html("div", null, html("dt", null, name), html("dd", null, whole(value)));
  return html(
    "div",
    { class: "hero" },
    heading({ title: reportTitle, lead }),
    html("dl", { class: "facts" }, figures.map(fact)),
  );
}

/** A figure, beside a bar if `share` says how full to draw it. */
function amount(text, share = null, colour = "") {
  return html(
    "span",
    { class: "amount" },
    html("span", null, text),
    share !== null && html("span", { class: `meter ${colour}`, "--value": `${100 * share}%` }),
  );
}

function row({ href, badge, text, detail, end, current }, ...below) {
  return html(
    href ? "a" : "div",
    { class: "row", href, "aria-current": current && "page" },
    badge,
    html(
      "span",
      { class: "text" },
      html("bdi", null, text),
      detail && html("small", null, detail),
      below,
    ),
    end,
  );
}

function tile({ href, badge, name, words, end }) {
  return html(
    "a",
    { class: "tile", href },
    html("h2", null, badge, html("bdi", null, name)),
    hint(dotted(words)),
    end,
  );
}

/** A list that shows `first` items, and more at the press of a button. */
function list(items, render, { first = 50, className = "", empty = "None." } = {}) {
  if (!items.length) return muted(empty);
  const shown = html("ul", { class: className });
  const button = html("button", { type: "button" });
  const extend = (count) => {
    const added = items
      .slice(shown.childElementCount, shown.childElementCount + count)
      .map((item) => html("li", null, render(item)));
    shown.append(...added);
    button.hidden = shown.childElementCount === items.length;
    button.textContent = `Show more (${whole(items.length - shown.childElementCount)} left)`;
    return added;
  };
  extend(items.length <= first + 3 ? items.length : first);
  button.addEventListener("click", () => extend(100)[0].querySelector("a")?.focus());
  return Object.assign(html("div", { class: "list" }, shown, button), { extend });
}

function chips(words, href = (word) => address("search", word)) {
  return html(
    "ul",
    { class: "chips" },
    words.map((word) => html("li", null, html("a", { href: href(word), dir: "auto" }, word))),
  );
}

/** `onChange` is called now and at every move, and returns the text that shows the value. */
function slider({ label, ends = ["", ""], ...limits }, onChange) {
  const input = html("input", { id: "slider", type: "range", ...limits });
  const output = html("output", { for: "slider" }, onChange(input.valueAsNumber, false));
  input.addEventListener("input", () => (output.value = onChange(input.valueAsNumber, true)));
  return html(
    "div",
    { class: "slider" },
    html("label", { for: "slider" }, label),
    output,
    input,
    ends.map((end) => html("small", null, end)),
  );
}

/** Bars for words of the form {word, href, total, own, title}; `own` is the coloured part. */
function wordBars(words) {
  const longest = largest(words.map(({ total }) => total));
  return words.map(({ word, href, total, own, title }) =>
    html(
      "li",
      { title },
      html("a", { class: "word", href, dir: "auto" }, word),
      html("span", {
        class: "word-bar",
        role: "img",
        "aria-label": title,
        "--value": `${(100 * total) / longest}%`,
        "--own": `${(100 * own) / total}%`,
      }),
    ),
  );
}

function leftOutCard() {
  return (
    data.leftOut.length > 0 &&
    card(
      {
        title: "What this page leaves out",
        note: "The model file and its exports hold everything.",
      },
      html(
        "ul",
        { class: "notes" },
        data.leftOut.map((note) => html("li", null, note)),
      ),
    )
  );
}

function missing(what) {
  return heading(
    { title: "Not in this report", lead: `This report has no ${what}.` },
    html("p", { class: "lead lacking" }, html("a", { href: address() }, "Go to the overview")),
  );
}

// What a query matches, however its words are spelled, joined or punctuated.

const [NONE, INSIDE, START, WHOLE] = range(4);
const UNSPACED = /^[\p{sc=Han}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+$/u;
const [LONGEST_QUERY, MOST_TERMS] = [1000, 32];

/** Names such as C++, F# and A* keep their signs, which are all that tells them from a letter. */
const WORD =
  /(?<!\p{L})\p{L}[#*](?![\p{L}\p{N}])|[\p{L}\p{M}]+(?:\+\+)?|[1-9]\d*|0(?!\d)|[^\P{N}\d]+/gu;

/** Words and numbers, each between spaces: "RFC-0042" and "rfc42" both give " rfc 42 ". */
const spacedFolded = (text) => ` ${(text.match(WORD) ?? []).join(" ")} `;
const spaced = (text) => spacedFolded(folded(text));

const [SHORTEST_STEM, LONGEST_ENDING] = [3, 6];
const wordsByStem = once(
  () => new Map(documents.stems.map((stem, n) => [folded(stem), folded(documents.words[n])])),
);

/** Where a word's forms are counted as one: the known word with the longest stem that fits. */
function knownForm(word) {
  const stems = range(LONGEST_ENDING + 1).map((cut) => word.slice(0, Math.max(word.length - cut, 0)));
  return wordsByStem().get(stems.find((own) => own.length >= SHORTEST_STEM && wordsByStem().has(own)));
}

/** The word, and what may be its singular and its plural, as in corpus/word_forms.py. */
function formsOf(word) {
  if (!/[a-z]{3}$/.test(word)) return [word];
  const hissing = "([sxzo]|[cs]h)";
  const singulars = [
    word.replace(/(..[^s])s$/, "$1"),
    word.replace(new RegExp(`(..${hissing})es$`), "$1"),
    word.replace(/(..)ies$/, "$1y"),
  ];
  const plurals = [
    `${word}s`,
    word.replace(new RegExp(`${hissing}$`), "$1es"),
    word.replace(/y$/, "ies"),
  ];
  const irregular = Object.entries(documents.irregularPlurals).find((pair) => pair.includes(word));
  const forms = [...singulars, ...plurals, ...(irregular ?? [])];
  const isNews = (text) => text.endsWith("news");
  return [...new Set([word, ...forms.filter((form) => isNews(form) === isNews(word))])];
}

/** Letters may be joined or apart, as in "email" and "e-mail". Digits may not: 3.1 is not 31. */
const loosely = (words) =>
  escapedForPattern(words).replace(/(?<=\D) (?=\D)/g, "").replace(/\p{L}(?=\p{L})/gu, "$& ?");

/** One or two letters are inside most texts, so finding them there says nothing. */
const isShort = (text) => /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]{1,2}$/u.test(text);

/** One word or several, to be matched against spaced text. A `finished` one is no word's start. */
function termOf(words, optional = false, finished = false) {
  const forms = `(?:${[...formsOf(words), knownForm(words) ?? words].map(loosely).join("|")})`;
  const [within, alone] = [new RegExp(` ${forms} `), new RegExp(`^ ${forms} $`)];
  const unspaced = UNSPACED.test(words);
  function grade(text) {
    if (within.test(text)) return WHOLE;
    if (optional || !text.includes(words)) return NONE;
    if (unspaced) return WHOLE;
    if (finished) return NONE;
    if (text.includes(` ${words}`)) return START;
    return isShort(words) ? NONE : INSIDE;
  }
  return { words, optional, grade, isAllOf: (text) => alone.test(text) };
}

const stopWords = once(() => new Set(documents.stopWords.map(folded)));

const HAN = /^\p{sc=Han}+$/u;
const anyHanWord = once(() => {
  const known = [...documents.words, ...documents.stopWords].filter((own) => HAN.test(own));
  const longestFirst = known.filter((own) => own.length > 1).sort((a, b) => b.length - a.length);
  return new RegExp(`(${longestFirst.join("|") || "$^"})`, "u");
});

/** Scripts without spaces are counted in a dictionary's words, or else in pairs of characters. */
function asCounted(word) {
  if (documents.segmented && HAN.test(word)) return word.split(anyHanWord()).filter(Boolean);
  const letters = word.match(/\P{M}\p{M}*/gu) ?? [];
  if (letters.length < 3 || !UNSPACED.test(word)) return word;
  return letters.slice(1).map((letter, index) => letters[index] + letter);
}

function queryOf(typed) {
  const literal = folded(typed.slice(0, LONGEST_QUERY));
  const all = spacedFolded(literal).split(" ").filter(Boolean);
  const words = [...new Set(all.flatMap(asCounted))].slice(0, MOST_TERMS);
  // These are never counted, so a document cannot be asked to have them.
  const uncounted = (word) => /^[a-z]$/.test(word) || stopWords().has(word);
  // ".NET" is not on its way to "network", nor "R" to every word in r.
  const finished = /^[.@$"“]|["”]$|^[a-z]$/.test(literal);
  return {
    literal,
    phrase: all.length > 0 && termOf(all.join(" "), false, finished),
    terms: words.map((word) => termOf(word, uncounted(word) && !words.every(uncounted), finished)),
  };
}

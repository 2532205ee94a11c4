// Ranking the documents for a query: exact ids and titles, then whole words, then parts of words.

// What a match is worth, by its grade. A key word's is scaled by its strength in the document.
const WORTH = { name: [0, 0.1, 0.3, 1], detail: [0, 0, 0.2, 0.7], word: [0, 0, 0.3, 1] };
const FEW_RESULTS = 10;

const searched = once(() => {
  const names = documents.ids.map((id, place) => folded(`${id}\n${documents.titles[place]}`));
  return {
    names,
    spacedNames: names.map(spacedFolded),
    words: documents.words.map(spaced),
    details: metadata.map(({ values }) => values.map(spaced)),
  };
});

// FIPS 180-4 takes SHA-256's constants from the fractions of the roots of the first primes.
const shaConstants = once(() => {
  const primes = range(312).filter((n) => n > 1 && range(n).every((d) => d < 2 || n % d));
  const fraction = (root) => ((root % 1) * 2 ** 32) | 0;
  return [primes.slice(0, 8).map(Math.sqrt), primes.map(Math.cbrt)].map((own) => own.map(fraction));
});

/** The first 32 bits of a word's SHA-256, in hex. The browser's own is not there on plain HTTP. */
function sha256Start(word) {
  const bytes = new TextEncoder().encode(word);
  const padded = new Uint8Array(Math.ceil((bytes.length + 9) / 64) * 64);
  const view = new DataView(padded.buffer);
  padded.set([...bytes, 0x80]);
  view.setUint32(padded.length - 4, 8 * bytes.length);
  const turn = (x, bits) => (x >>> bits) | (x << (32 - bits));
  let [state, rounds] = shaConstants();
  for (let block = 0; block < padded.length; block += 64) {
    const w = range(16).map((t) => view.getInt32(block + 4 * t));
    let [a, b, c, d, e, f, g, h] = state;
    rounds.forEach((k, t) => {
      const [x, y] = [w[t - 15], w[t - 2]];
      const spread = (turn(x, 7) ^ turn(x, 18) ^ (x >>> 3)) + (turn(y, 17) ^ turn(y, 19) ^ (y >>> 10));
      if (t >= 16) w[t] = (w[t - 16] + w[t - 7] + spread) | 0;
      const t1 = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + k + w[t];
      const t2 = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      [a, b, c, d, e, f, g, h] = [(t1 + t2) | 0, a, b, c, (d + t1) | 0, e, f, g];
    });
    state = [a, b, c, d, e, f, g, h].map((value, n) => (value + state[n]) | 0);
  }
  return (state[0] >>> 0).toString(16).padStart(8, "0");
}

/** For each document, its best grade for the term and what the matches are worth together. */
function matchesOf(term) {
  const { spacedNames, words, details } = searched();
  const grades = Uint8Array.from(spacedNames, term.grade);
  const scores = Float32Array.from(grades, (grade) => WORTH.name[grade]);
  const add = (lists, graded, worth, weight) => {
    if (!graded.some((grade) => worth[grade])) return;
    const best = new Float32Array(lists.length);
    lists.forEach((own, place) => {
      for (let index = 0; index < own.length; index++) {
        const grade = graded[own[index]];
        if (!worth[grade]) continue;
        grades[place] = Math.max(grades[place], grade);
        best[place] = Math.max(best[place], worth[grade] * weight(place, index));
      }
    });
    const scale = worth[largest(graded)] / (largest(best) || 1);
    best.forEach((value, place) => (scores[place] += scale * value));
  };
  const strength = (place, index) => parseInt(documents.strengths[place][index], 36) ** 2;
  // "sha256" is not about 256, so a piece of a key word counts as its start does.
  const wordGrade = (word) => {
    const grade = term.grade(word);
    return grade === WHOLE && !term.isAllOf(word) ? START : grade;
  };
  add(documents.keywords, words.map(wordGrade), WORTH.word, strength);
  for (const form of formsOf(term.words.replaceAll(" ", ""))) {
    for (const place of documents.rareWords[sha256Start(form)] ?? []) {
      grades[place] = WHOLE;
      scores[place] += WORTH.word[WHOLE];
    }
  }
  metadata.forEach(({ cells }, column) =>
    add(cells, details[column].map(term.grade), WORTH.detail, () => 1),
  );
  const count = grades.reduce((total, grade) => total + (grade > NONE), 0);
  return { grades, scores, rarity: Math.log(1 + grades.length / (count || 1)) };
}

/** From 4, for the id as it was typed, to 1, for the title however it is written; or 0. */
function exactness(place, { literal, phrase }) {
  const [id, title] = [documents.ids[place], bareTitle(place)];
  const tests = [
    folded(id) === literal,
    folded(title) === literal,
    phrase && phrase.isAllOf(spaced(id)),
    phrase && phrase.isAllOf(spaced(title)),
  ];
  return tests.includes(true) ? tests.length - tests.indexOf(true) : 0;
}

/** The documents that have all the query's words and, where those are few, some of them. */
function findDocuments(query) {
  const { literal, phrase, terms } = query;
  const { names, spacedNames } = searched();
  const matches = terms.map(matchesOf);
  const needed = matches.filter((_, index) => !terms[index].optional);
  const together = terms.length > 1 && matchesOf(phrase);
  const weighted = together ? [...matches, together] : matches;
  // Punctuation is all that tells "C++" from "C#".
  const punctuated = /[^\p{L}\p{N} ]/u.test(literal);
  const [found, near] = [[], []];
  for (const place of filter.places()) {
    const asTyped = names[place].includes(literal);
    let grade = needed.length ? WHOLE : NONE;
    for (const { grades } of needed) grade = Math.min(grade, grades[place]);
    if (together) grade = Math.max(grade, together.grades[place]);
    if (asTyped && (punctuated || !isShort(literal))) grade = Math.max(grade, INSIDE);
    let score = asTyped && punctuated ? 1 : 0;
    for (const { scores, rarity } of weighted) score += rarity * scores[place];
    if (grade) {
      const named = phrase ? phrase.grade(spacedNames[place]) === WHOLE : asTyped;
      const exact = named ? exactness(place, query) : 0;
      found.push({ place, tier: exact ? WHOLE + exact : grade, score });
    } else if (needed.some(({ grades }) => grades[place] === WHOLE)) {
      near.push({ place, tier: NONE, score });
    }
  }
  const ranked = (results) =>
    results.sort((a, b) => b.tier - a.tier || b.score - a.score).map(({ place }) => place);
  const enough = found.length >= FEW_RESULTS || found.some(({ tier }) => tier > WHOLE);
  return { found: ranked(found), near: enough ? [] : ranked(near) };
}

/** The values of a document's metadata that the query matched, since its row does not show them. */
function matchingDetails(place, { terms }) {
  const matched = (text) => terms.some((term) => !term.optional && term.grade(text) >= START);
  return metadata
    .flatMap(({ name, values, cells }, column) =>
      cells[place]
        .filter((code) => matched(searched().details[column][code]))
        .map((code) => `${name}: ${values[code]}`),
    )
    .slice(0, 2);
}

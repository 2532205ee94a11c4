// Who cites what. A work's number is its place if it is a document, and the rest come after.

const { literature } = data;
const outsideIndex = (work) => work - documents.ids.length;
const isOutside = (work) => outsideIndex(work) >= 0;
const workLabel = (work) => literature.labels[outsideIndex(work)];

const citers = once(() => {
  const all = [...documents.ids, ...literature.labels].map(() => []);
  literature.cites.forEach((works, place) => works.forEach((work) => all[work].push(place)));
  return all;
});

const citersInView = (work) => citers()[work].filter(filter.passes);

/** [work, citers among `some`]. A tie goes to the work cited less overall, as the more specific. */
function mostCited(some) {
  const counts = tally(some.flatMap((place) => literature.cites[place]));
  const overall = (work) => citers()[work].length;
  return counts.sort(([a, m], [b, n]) => n - m || overall(a) - overall(b) || a - b);
}

function workRow(work, end) {
  if (!isOutside(work)) return documentRow(work, { end });
  return row({
    href: address("work", outsideIndex(work)),
    badge: html("span", { class: "bullet outside" }),
    text: workLabel(work),
    detail: "Outside the collection",
    end,
  });
}

function citedList(some, options) {
  const ranked = mostCited(some);
  const cited = ([work, count]) => workRow(work, amount(whole(count), count / ranked[0][1]));
  return list(ranked, cited, options);
}

const mostCitedCard = (some, note, more) =>
  literature && card({ title: "Most cited works", note, more }, citedList(some, { first: 8 }));

function citedView() {
  if (!literature) return missing("cited works");
  const size = countedOf(filter.places().length, documents.ids.length, "document");
  return [
    heading({
      title: "Most cited works",
      lead: `By their citations from ${size}. A work's editions count as one.`,
    }),
    html("section", { class: "card" }, citedList(filter.places(), { className: "ruled" })),
  ];
}

const citedByCard = (work) => linksCard("Cited by", citers()[work]);

/** The filter cannot judge an outside work, so it hides none of a paper's references. */
function citesCard(place) {
  const [works, all] = [literature.cites[place], literature.counts[place]];
  const count = (work) => citersInView(work).length;
  const note =
    `${whole(works.filter((work) => !isOutside(work)).length)} in the collection.` +
    (works.length < all ? ` This page lists ${whole(works.length)}.` : "");
  const cited = (work) => workRow(work, amount(`cited by ${whole(count(work))}`));
  return card(
    { title: "Cites", more: amount(whole(all)), note: all > 0 && note },
    list(descending(works, count), cited, { first: 8 }),
  );
}

/**
 * The outside works that a paper lacks, as [work, its references that are cited along with it].
 * Each paper votes for what it cites, by the square of the cosine between the two reference lists.
 */
function coCited(place) {
  const own = new Set(literature.cites[place]);
  const votes = new Map();
  for (const [other, shared] of tally([...own].flatMap((work) => citers()[work]))) {
    for (const work of literature.cites[other].filter((one) => isOutside(one) && !own.has(one))) {
      votes.set(work, (votes.get(work) ?? 0) + shared ** 2 / literature.counts[other]);
    }
  }
  const isLater = (work) => literature.years[outsideIndex(work)] > yearOf(place);
  const alongside = (work) =>
    new Set(citers()[work].flatMap((other) => literature.cites[other].filter((one) => own.has(one))));
  return descending(votes.keys(), (work) => votes.get(work))
    .filter((work) => citers()[work].length > 1 && !isLater(work))
    .slice(0, 10)
    .map((work) => [work, alongside(work).size]);
}

function outsideSuggestionsCard(place) {
  const works = literature ? coCited(place) : [];
  const suggestion = ([work, count]) => [
    workRow(work, amount(`cited by ${whole(citersInView(work).length)}`)),
    html("ul", { class: "reasons" }, html("li", null, `cited together with ${count} of its references`)),
  ];
  const note = "Works that it lacks and that are no later, from the reference lists most like its own.";
  return (
    works.length > 0 &&
    card(
      { title: "Should cite, outside the collection", note },
      list(works, suggestion, { first: 5, className: "ruled" }),
    )
  );
}

function workView(text) {
  const work = documents.ids.length + numberIn(text);
  if (!literature || !workLabel(work)) return missing(`cited work ${text}`);
  const doi = literature.dois[outsideIndex(work)];
  const href = `https://doi.org/${encodeURIComponent(doi).replaceAll("%2F", "/")}`;
  const link = html("a", { href, target: "_blank", rel: "noopener noreferrer" }, `${doi}\u00a0↗`);
  const alongside = mostCited(citersInView(work)).filter(([other, n]) => other !== work && n > 1);
  return [
    heading({ eyebrow: ["Outside the collection", doi && [" · ", link]], title: workLabel(work) }),
    columns(
      citedByCard(work),
      card(
        { title: "Cited together with", note: "By the documents that cite both." },
        list(alongside, ([other, count]) => workRow(other, amount(whole(count))), { first: 8 }),
      ),
    ),
  ];
}

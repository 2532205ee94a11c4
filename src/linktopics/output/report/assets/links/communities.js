// All the communities, and the documents that fit none.

const UNSTABLE = "Does not survive another start";

function communitiesView() {
  if (!hasCommunities) return missing("communities");
  const [all, size] = [communitiesInView(), sizeInView()];
  const most = largest(all.map(({ size }) => size));
  const communityTile = ({ number, name, words, size, survives }) =>
    tile({
      href: communityAddress(number),
      badge: communityBadge(number),
      name,
      words,
      end: [
        survives === false && html("p", { class: "caution" }, UNSTABLE),
        amount(counted(size, "document"), size / most, colourOf(number)),
      ],
    });
  const tiles = (some) => list(some, communityTile, { first: 120, className: "tiles" });
  const area = ({ number, name, level }) => [
    html(
      "h2",
      { class: "area" },
      html("a", { href: communityAddress(number, level), dir: "auto" }, name),
    ),
    tiles(all.filter(({ parent }) => parent === number)),
  ];
  const areas = data.levels[data.level - 1]?.filter(({ number, level }) => sizeOf(number, level));
  const alike = documents.standing ? "are alike in their words and links" : "link alike";
  const strays = counted(size.strays, "document fits", "documents fit");
  const apart = counted(size.unplaced, "document is", "documents are");
  return [
    heading(
      {
        title: "Communities",
        lead: `A community is a group of documents that ${alike}, named by what sets it apart.`,
      },
      size.strays > 0 &&
        html("p", { class: "lead" }, html("a", { href: address("strays") }, `${strays} none.`)),
      size.unplaced > 0 &&
        html("p", { class: "lead" }, html("a", { href: address("unplaced") }, `${apart} unplaced.`)),
    ),
    stack(mapCard(WHOLE_MAP), areas?.map(area) ?? tiles(all)),
  ];
}

const straysView = () =>
  apartView("strays", "Documents that fit no community. Each is counted in the least unlike one.");

const unplacedView = () =>
  apartView("unplaced", "Documents that say too little to place. They count in no community.");

function apartView(kind, lead) {
  if (!documents.standing) return missing(kind);
  const some = documents.standing[kind].filter(filter.passes);
  const listed = some.length < sizeInView()[kind] ? ` This page lists ${whole(some.length)}.` : "";
  return [
    heading({ title: capitalised(kind), lead: `${lead}${listed}` }),
    html("section", { class: "card" }, list(some, documentRow, { className: "ruled" })),
  ];
}

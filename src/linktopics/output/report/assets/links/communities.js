// All the communities, and the documents that fit none.

const UNSTABLE = "Does not survive another start";

function communitiesView() {
  if (!hasCommunities) return missing("communities");
  const all = data.levels[data.level];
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
  const alike = documents.standing ? "are alike in their words and links" : "link alike";
  const strays = counted(data.size.strays, "document fits", "documents fit");
  return [
    heading(
      {
        title: "Communities",
        lead: `A community is a group of documents that ${alike}, named by what sets it apart.`,
      },
      data.size.strays > 0 &&
        html("p", { class: "lead" }, html("a", { href: address("strays") }, `${strays} none.`)),
    ),
    stack(mapCard(WHOLE_MAP), data.levels[data.level - 1]?.map(area) ?? tiles(all)),
  ];
}

function straysView() {
  if (!documents.standing) return missing("strays");
  const { strays } = documents.standing;
  const listed =
    strays.length < data.size.strays ? ` This page lists ${whole(strays.length)}.` : "";
  return [
    heading({
      title: "Strays",
      lead: `Documents that fit no community. Each is counted in the least unlike one.${listed}`,
    }),
    html("section", { class: "card" }, list(strays, documentRow, { className: "ruled" })),
  ];
}

// The views of a link topic model.

byId("view").before(filterBar(), ...(data.sample ? [html("p", { class: "sample" }, data.sample)] : []));

start(
  {
    "": { show: overview },
    topics: { show: topicsView },
    topic: { show: topicView, tab: "topics" },
    communities: { show: communitiesView },
    community: { show: communityView, tab: "communities" },
    strays: { show: straysView, tab: "communities" },
    unplaced: { show: unplacedView, tab: "communities" },
    matrix: { show: matrixView },
    trends: { show: trendsView },
    cited: { show: citedView },
    work: { show: workView, tab: "cited" },
    documents: { show: documentsView },
    document: { show: documentView, tab: "documents" },
    suggestions: { show: suggestionsView },
    search: { show: searchView },
  },
  {
    "": "Overview",
    topics: "Topics",
    ...(hasCommunities && { communities: "Communities", matrix: "Block matrix" }),
    ...(data.trends && { trends: "Trends" }),
    ...(literature && { cited: "Cited" }),
    documents: "Documents",
    ...(!data.sample && { suggestions: "Missing links" }),
  },
);

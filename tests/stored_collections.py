"""A corpus and a model file in the same plain terms, whatever the order of documents and words."""

import zipfile

from linktopics.model.fitted import FittedModel


def put(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text, encoding="utf-8")
    return root / name


def collection_of(corpus):
    return _plain(corpus, corpus.vocabulary, corpus.counts, corpus.links)


def collection_in(path):
    fitted = FittedModel.open(path)
    return _plain(fitted.documents, fitted.vocabulary, fitted.fit.counts, fitted.fit.links)


def links_in(path):
    return collection_in(path)["links"]


def readable_in(path, words):
    """Those that a search of the unzipped file finds, in any letter case."""
    with zipfile.ZipFile(path) as archive:
        content = b"\n".join(map(archive.read, archive.namelist())).lower()
    return {word for word in words if word.lower().encode() in content}


def _plain(documents, vocabulary, counts, links):
    ids, words = documents.ids, {id_: {} for id_ in documents.ids}
    for (row, column), count in counts.todok().items():
        words[ids[row]][vocabulary[column]] = count
    columns = {"title": documents.titles, "url": documents.urls or (), **documents.metadata}
    return {
        "vocabulary": sorted(vocabulary),
        "words": words,
        "links": {(ids[s], ids[t]): weight for (s, t), weight in links.todok().items()},
        "metadata": {
            (id_, name): value
            for name, column in columns.items()
            for id_, value in zip(ids, column, strict=False)
            if value not in (None, "")
        },
    }

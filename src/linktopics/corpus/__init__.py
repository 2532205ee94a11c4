"""A collection of documents as the models see it.

corpus                    `Corpus`, the record of how it was read, and held-out splits
table, values             ids, titles and metadata, and the parsing of metadata values
conditions, privacy       selecting documents by their metadata, and finding the private ones
references                the works that the documents cite
tokeniser, pieces         from text to words, and counting them quickly
word_counts               sparse counts with their words
languages                 segmenters, stemmers and capitals, for the languages that need them
vocabulary                stop words, languages and pruning
word_forms, phrases       the inflected forms of a word, and phrases of several words
inputs, training_data     checking whatever a caller passes to an estimator
"""

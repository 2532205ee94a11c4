"""Fitted models: what a model file holds, and how it is made and kept up to date.

fitted                    `FittedModel`, which is a link topic model's whole file
fitting                   from a corpus to a `FittedModel`
merging_topics            joining topics
source_record             the files and options that a model was read from
mention_search            finding the documents' names in one another's texts
update                    adding, changing and removing documents
word_model                the word models, which `word_model_file` saves and opens
"""

"""Describing and naming topics and communities.

profiles                  the words, documents and links that set each one apart
phrasebook                the salient phrases of a sample of the documents
key_phrases               the candidates for one name, and how they are combined
coverage                  the share of a community that a name describes
names                     choosing all the names, and carrying them through an update
"""

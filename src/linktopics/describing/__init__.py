"""What a fitted model says about its collection.

summaries    Topics and communities as plain records.
cited_works  The citation matrix, the most cited works, and how a paper is labelled.
trends       Each group's share by year, and a test of whether it rises or fades.
layout       The map of the documents.
treemap      The geometry of the map's regions.
"""

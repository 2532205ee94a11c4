"""What is wrong with the links of a folder of notes, found with no fit.

`check.py` has the entry point and the baseline. `verdicts.py` judges each link, and `hints.py`
finds likely targets, unlinked mentions and near-duplicates.
"""

"""What is wrong with the links of a folder of notes, found with no fit."""

"""The command line: commands that parse their arguments, call the library, and print.

app                 the list of commands, and how errors and warnings reach the user
*_commands, words   the commands, each a function whose docstring is its `--help`
demo                `demo`, and the collection that it reads
options, flag_sets  the arguments that commands share, singly and in sets
terminal            text, tables, JSON and progress
warming             compiling kernels in a second process on a first run

NumPy and the models are imported only inside a command, so that `--help` is quick. Commands use a
`FittedModel` rather than an estimator where they can, since scikit-learn is slow to import.
"""

"""Turn files of chat history into evidence.

`scan` runs the steps in order: `folders` lists the files, `formats` picks one of the `readers`, `cleaning` and
`secrets` strip the text, `messages` gives it keys, and `merging` writes it. `ledger` records what has been read.
"""

"""One module for each command or group of commands, with its options and its printing.

Each module has an `app`. `lumen --help` imports them all, so they import what is slow inside their functions.
"""

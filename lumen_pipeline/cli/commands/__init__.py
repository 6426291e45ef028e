"""One file for each command or group of commands. Its `app` is found by itself.

A command that has the name of its file starts without the other files being loaded.
"""

"""Forgetting: remove messages from every file of a home, and keep them from coming back.

`targets` resolves what the user named. `plan` makes a tombstone of it, which holds no text. `removal` works out what
tombstones remove, and `purge` removes it. `interim` publishes what is left of the store until it is rebuilt.
"""

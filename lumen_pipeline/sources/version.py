"""The version of the rules by which sources become messages."""

# Raise this when readers, cleaning or secret removal change. Sources are then read again: the new text wins, and
# `leftovers` finds what the new rules no longer store, or store under another key.
RULES_VERSION = 4

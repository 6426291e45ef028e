"""The version of the rules by which sources become messages."""

# Raise this when readers, cleaning or secret removal change: sources are then read again, and the new text wins.
RULES_VERSION = 3

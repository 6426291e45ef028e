"""The error that front ends show without a traceback."""


class LumenError(Exception):
    """A problem that the user can fix. The message is one line, names the cause and quotes no conversation."""

"""From files of history to evidence: readers, cleaning, secret removal and keys."""

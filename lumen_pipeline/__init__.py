"""Lumen: from a history of conversations to beliefs that can be traced to their words."""

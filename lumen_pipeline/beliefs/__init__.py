"""Beliefs: how they form from claims, change by the user's decisions and are analysed. No model is called."""

"""One reader per format. Each yields `Conversation`s and `Skip`s, and leaves cleaning and keys to others."""

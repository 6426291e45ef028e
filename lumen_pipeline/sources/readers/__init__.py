"""One reader per format. Each yields `Conversation`s and `Skip`s. Cleaning and keys come later, for all alike."""

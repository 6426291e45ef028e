"""The belief engine and the .lm language. It calls no model and reads only the files that it is handed."""

"""The skeptic: a second, stricter check of confident beliefs. It raises questions and changes no confidence."""

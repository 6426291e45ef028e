"""A second, harder look at what is believed. It changes no confidence."""

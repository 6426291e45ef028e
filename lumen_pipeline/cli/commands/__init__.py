"""One file for each command or group of commands. Its `app` is found by itself."""

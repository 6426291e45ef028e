"""The nightly run, as a job of the user's own service manager."""

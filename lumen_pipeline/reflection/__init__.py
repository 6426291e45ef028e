"""What the memory does between conversations. It reads the published store, and is never evidence."""

"""What `lumen doctor` looks at. No check writes a file, waits for a lock, loads a model or opens a connection."""

"""The whole memory as one HTML file."""

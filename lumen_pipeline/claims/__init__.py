"""From messages to claims: extract, deduplicate, verify, contradict."""

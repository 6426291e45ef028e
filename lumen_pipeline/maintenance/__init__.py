"""Upkeep of a home: forgetting, backups, diagnosis, repairs and pruning."""

"""The home folder: Parquet tables, manifests, locks and the published store."""

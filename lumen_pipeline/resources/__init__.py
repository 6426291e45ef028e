"""What Dagster hands to the assets, and the Dagster instance of a home."""

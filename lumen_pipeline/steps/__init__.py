"""What each asset does, without Dagster: read its inputs, call its stage, check the rows and keep them."""

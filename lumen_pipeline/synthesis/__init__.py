"""Topic pages and the report: what goes on each, how it reads, and the folder that holds them."""

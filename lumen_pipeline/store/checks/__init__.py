"""What must hold of each table before it is kept, as Great Expectations suites."""

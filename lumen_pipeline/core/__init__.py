"""What every package shares: settings, ids, times, progress, and the rows that stages hand on."""

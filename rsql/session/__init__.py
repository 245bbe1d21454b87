"""What every command runs in: its options, the cached table, and its row-level and printed forms."""

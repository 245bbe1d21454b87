"""One function for each command: from a prepared table to a result."""

"""Searches for reducts. Each picks sets that meet the clauses known so far, and tests them on the whole table."""

"""Searches for reducts. They share one mechanism: labels, witnesses and clauses."""

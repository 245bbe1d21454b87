"""Readers: each turns what a user points at into a `Source`."""

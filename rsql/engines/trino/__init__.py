"""Trino, for which rsql only prints SQL."""

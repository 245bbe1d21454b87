"""Snowflake, for which rsql only prints SQL."""

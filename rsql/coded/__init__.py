"""The coded table: each row packed into a few integers, so that every search is the same SQL on every engine."""

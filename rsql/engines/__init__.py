"""Engines: each has a folder with its dialect and, if rsql runs on it, its backend."""

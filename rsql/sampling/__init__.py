"""Samples that steer a search, and tests of whether what they show is more than chance."""

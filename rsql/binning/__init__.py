"""Discretization: cuts chosen from aggregated counts. table.py is the way in, and methods.py lists the methods."""

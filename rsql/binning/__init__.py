"""Discretization: cuts chosen from aggregated counts."""

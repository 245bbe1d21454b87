"""Formats whose cells are text until they are typed: CSV, JSON Lines, workbooks and ARFF."""

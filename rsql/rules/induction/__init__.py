"""How rules are found. The three methods start in auto.py, lem2.py and blocks.py."""

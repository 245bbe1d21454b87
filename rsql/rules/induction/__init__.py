"""How rules are found."""

"""What commands return: immutable results that print, convert and save themselves."""

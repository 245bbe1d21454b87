"""How text says that a value is missing."""

ALWAYS_MISSING = ("", "?")
# In any letter case, and only among numbers or dates: in text, NA may be Namibia.
MISSING_WORDS = ("na", "n/a", "nan", "null", "#n/a")

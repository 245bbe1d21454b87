"""A user's expression in another dialect: only constructs known to keep their meaning. Any other is refused.

sqlglot parses, but does not write: it cannot know types, and passes through what it does not understand.

translator.py checks each expression's kind, and hands it to the function for its construct. The other files have those.
"""

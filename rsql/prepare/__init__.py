"""The prepared table: which rows count, what each column is like, and its role and bins."""

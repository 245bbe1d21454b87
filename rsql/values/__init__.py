"""What a column can hold, and what missing, equal and less mean for each kind of value."""

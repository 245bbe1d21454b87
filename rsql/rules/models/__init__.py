"""What is learned: its stored form, and how it is applied."""

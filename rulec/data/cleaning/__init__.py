"""From the spellings in a table to values."""

"""Whether new rows are like those behind a rule set."""

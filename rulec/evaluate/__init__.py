"""The reference evaluator, and figures measured with it."""

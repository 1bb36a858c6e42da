"""Functions from one rule list to another."""

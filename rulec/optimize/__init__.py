"""The search for a list, over an objective and within constraints."""

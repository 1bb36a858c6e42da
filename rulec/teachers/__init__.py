"""The models that guide the search, and the synthetic rows that they label."""

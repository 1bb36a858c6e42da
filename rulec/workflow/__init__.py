"""Whole jobs, put together from the stages, and the record of what they did."""

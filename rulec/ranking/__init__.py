"""The searches for a risk list and for a scorecard of points."""

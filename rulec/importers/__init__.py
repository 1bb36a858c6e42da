"""Models trained elsewhere to trees."""

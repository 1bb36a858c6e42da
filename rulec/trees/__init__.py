"""Tables to trees."""

"""A local page on which a person builds a tree by eye and by hand."""

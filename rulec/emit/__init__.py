"""Rule lists to text: the DSL, Python and SQL."""

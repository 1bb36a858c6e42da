"""Rule text to rule lists."""

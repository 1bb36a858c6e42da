"""Running SQL on databases, read-only."""

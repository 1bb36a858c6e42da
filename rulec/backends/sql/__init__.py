"""SQL, and what differs between engines."""

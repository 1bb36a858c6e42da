"""Models trained elsewhere to rules."""

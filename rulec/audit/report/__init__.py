"""The page that an auditor signs."""

"""What an auditor asks of rules: check, diff and explain."""

"""The auditor's tools: check, diff, explain, verify and the report."""

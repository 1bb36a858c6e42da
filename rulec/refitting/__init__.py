"""The few edits that new rows support in rules that were signed."""

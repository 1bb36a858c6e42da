"""The forms that rules compile to."""

"""From rows or a model to measured rules."""

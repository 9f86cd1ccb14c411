"""What an author declares, and what the hooks of a step are given."""

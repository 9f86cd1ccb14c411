"""Values as JSON, classes as names, and which values are secret."""

"""Steps for PostgreSQL."""

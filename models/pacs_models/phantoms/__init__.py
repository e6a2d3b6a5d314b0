"""Seeded synthetic heads with matching reports, for the demo and for tests. They say nothing of clinical accuracy."""

"""The life of a case: what is known of it, what follows from that, and what a person can do about it."""

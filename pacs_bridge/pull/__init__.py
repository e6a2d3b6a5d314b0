"""Getting studies that were not pushed, and completing those that were."""

"""What a report says: its language, sections and concepts. Nothing here imports torch."""

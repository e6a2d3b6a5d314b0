"""Tasks, report text, image preprocessing, networks, training and evaluation."""

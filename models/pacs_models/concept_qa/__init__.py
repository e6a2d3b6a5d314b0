"""Concepts by a BERT question-answering model, in the two stages of Rad-SpatialNet."""

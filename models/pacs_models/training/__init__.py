"""One loop for every network. `train.train` turns a recipe and a dataset into a model folder."""

"""The whole loop on one machine, with phantoms."""

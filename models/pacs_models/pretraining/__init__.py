"""Stage 1: an image encoder learns from reports, with no labels. Stage 2 is `pacs_models.training`."""

"""Work that runs on DBOS, in worker processes."""

"""The plain functions behind the operators. Nothing here imports the SDK."""

"""How the site is doing, read from the records. Nothing here holds or gives patient data."""

"""Reading slides and finding their tissue."""

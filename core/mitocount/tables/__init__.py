"""CSV and Excel files, as people and spreadsheets save them."""

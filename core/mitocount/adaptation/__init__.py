"""Making a laboratory's own model from its signed reviews. Nothing here needs torch."""

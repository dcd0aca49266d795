"""Model folders, and the networks that they describe."""

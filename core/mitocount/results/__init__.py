"""The result document, and what is made from it."""

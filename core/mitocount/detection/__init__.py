"""Finding figures in pixels."""

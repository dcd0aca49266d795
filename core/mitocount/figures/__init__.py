"""Figures, the scan that holds them, and matching them up."""

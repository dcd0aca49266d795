"""Labelled images for training and evaluation, and cutting them from slides."""

"""Rai et al.'s pathologist in the loop: offering false alarms for review, and taking the verdicts in."""

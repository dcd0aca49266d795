"""The dataset calls under the names that the manual gave them in 0.2."""

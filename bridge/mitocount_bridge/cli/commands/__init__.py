"""One module for each subject. Its `COMMANDS` join the command line."""

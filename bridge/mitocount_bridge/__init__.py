"""QuPath projects, the server's client, batch runs and the command line."""

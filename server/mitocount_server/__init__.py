"""The counting server: an HTTP API, a job queue and a watched folder."""

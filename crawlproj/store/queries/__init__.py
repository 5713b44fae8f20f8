"""Read-only queries for the commands, the report and the local site."""

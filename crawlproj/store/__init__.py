"""All SQL: the private server, migrations, the batch writer and queries."""

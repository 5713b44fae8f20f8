"""The same worker many times: what it shares with the others, through PostgreSQL and Redis."""

"""The private PostgreSQL and Redis, which start and stop with the commands that use them."""

"""The scheduler: what is fetched next, and when."""

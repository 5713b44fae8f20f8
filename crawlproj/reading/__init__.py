"""How hard a text is to read, and whether it is fit for children."""

"""Benchmarks of the commands that users run. `python -m benchmarks --help` lists them."""

"""Runs pages' scripts in a browser that has no network, and decides which pages need that."""

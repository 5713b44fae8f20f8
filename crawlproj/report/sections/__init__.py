"""The report's sections. To add one, put a module here and a template of the same name in templates/sections.

The module has a `TITLE`, a `PLACE` by which sections are sorted, and `gather(subject)`, which returns the template's
variables, or None if the section has nothing to say about this crawl.
"""

"""The local site. To add a page, put a module here with a Flask `blueprint`, and a template in templates/site.

A page about one crawl takes its name as `?crawl=`, since a name may hold any character. A module's `menu(crawl)`, if it
has one, returns the (label, endpoint) pairs that it adds to that crawl's menu, in the order of the modules' `PLACE`.
"""

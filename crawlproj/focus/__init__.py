"""Focused crawling: the topic judge, and the methods that rank links. Nothing here imports Scrapy or the database.

A lead is a URL that waits to be fetched, and a clue is one link to it. A method gives each lead a promise, from 0 to 1.
A lesson is a training example: a lead that has been fetched, with its page's relevance.
"""

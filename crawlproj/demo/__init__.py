"""The sample web that `crawlproj demo` serves and crawls."""

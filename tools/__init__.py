"""Scripts that fit the models which crawlproj ships."""

"""One rule each about what is fetched. `rule.Rule` is their interface."""

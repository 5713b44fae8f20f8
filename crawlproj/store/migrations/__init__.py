"""The schema, as numbered SQL files that `store.database` applies in order."""

"""One thin file for each command: arguments in, a library call, output."""

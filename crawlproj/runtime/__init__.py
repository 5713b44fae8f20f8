"""What every package needs of its process: child processes, a bounded cache, and safe output to a terminal."""

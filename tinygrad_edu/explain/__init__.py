"""Tools that show what a network does, and why."""

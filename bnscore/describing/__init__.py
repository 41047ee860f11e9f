"""What a table holds, and the options that would make a sound model of it."""

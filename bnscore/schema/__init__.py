"""What each column of a table is: as the user declares, or else as the one guesser finds."""

"""The form of a measurement: a line with normal noise for each state of its discrete parents."""

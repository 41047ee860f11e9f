"""A graph on rows with gaps: its tables by EM, the information that is lost, and its evidence."""

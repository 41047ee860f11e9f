"""From a user's table and options to a `Dataset`: each column's role, bins, and warnings."""

"""What each edge of a graph is worth, and how well graphs predict rows held out."""

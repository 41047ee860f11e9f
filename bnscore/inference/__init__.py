"""Using a graph: its probability tables, predictions and samples."""

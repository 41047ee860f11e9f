"""Long work: on threads, processes or a cluster, with progress, a time limit and Ctrl-C."""

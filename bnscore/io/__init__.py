"""Files: tables in `tables/`, and graphs and networks in `graphs/`."""

"""Reading a table's file into a DataFrame, with warnings of what may have been misread."""

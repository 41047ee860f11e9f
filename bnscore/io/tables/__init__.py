"""From a file as its owner saved it to a DataFrame, with what is doubtful in it."""

"""From a DataFrame to the codes that counting works on."""

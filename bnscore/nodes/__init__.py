"""How a child depends on its parents: the interfaces, the registry, and a folder for each form."""

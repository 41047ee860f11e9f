"""Tables: reading them as people save them, and encoding them for counting."""

"""What every layer needs: messages, names, provenance, display, compiling and long work."""

"""How large an effect is, and how sure: averaged over graphs and parameters."""

"""The scores that a user can name, build, or write."""

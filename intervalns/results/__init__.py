"""What the commands return. A result is true only if it succeeded."""

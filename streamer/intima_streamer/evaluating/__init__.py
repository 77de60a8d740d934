"""What `intima evaluate` does: analyse files, compare them with references, and tell."""

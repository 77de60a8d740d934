"""Everything that touches a scanner, a file or a wire format."""

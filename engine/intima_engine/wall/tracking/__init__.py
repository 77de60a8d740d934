"""From frame to frame: following both walls, and deciding when to search."""

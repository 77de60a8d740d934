"""From a frame's samples to echo levels on a grid in millimetres."""

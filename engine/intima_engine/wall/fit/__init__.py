"""One pass about a predicted pair of curves, and the outline that it gives."""

"""RF frames from an Ultrasonix scanner, by way of the Plus Toolkit's PlusServer."""

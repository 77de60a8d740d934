"""The demonstration: the phantom in a process of its own, the service, and a line of figures."""

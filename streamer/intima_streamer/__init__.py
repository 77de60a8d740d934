"""The service, its display and the command line."""

"""The HTTP side: who has `access`, the `server` that enforces it, and the service's `routes`."""

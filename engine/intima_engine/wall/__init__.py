"""The default model: finding the far wall, following it, and knowing when it is not seen."""

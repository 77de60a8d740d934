"""The Bayesian model that the default and the published method share, and its optimisers."""

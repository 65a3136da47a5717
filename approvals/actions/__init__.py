"""The request that carries a proposal out, what its reply means, and when to retry or look it up."""

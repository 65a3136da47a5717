"""The pages of agents' runs."""

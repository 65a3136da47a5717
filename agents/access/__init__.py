"""What an agent may do: its keys, grants, rate limit and budgets."""

"""Cards in Slack, and the decisions that are made on them."""

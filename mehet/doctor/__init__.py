"""`mehet doctor`: checks an installation, and names each cause and its remedy."""

"""A proposal, from its submission to its effect. This package has no views."""

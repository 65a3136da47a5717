"""The lists of proposals, a proposal's card and panel, and the forms that decide it."""

"""Works out a proposal's totals, warnings and approvers. It changes nothing."""

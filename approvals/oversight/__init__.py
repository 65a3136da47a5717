"""The measures of how well people decide: haste, the sample for spot checks, and estimates from that sample."""

"""`make bench`: Mehet beside its first release and its peers, as it grows, under a crowd, and its memory."""

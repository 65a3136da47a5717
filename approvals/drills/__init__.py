"""Made-up cards that test whether people notice a mistake. The lifecycle and the workers cannot import this package."""

"""The search for a formula."""

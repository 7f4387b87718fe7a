"""The search for a table model: a sum of plain terms, and evolved ones where they pay."""

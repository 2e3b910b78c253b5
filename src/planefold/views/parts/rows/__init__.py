"""The rows as points, and the point X."""

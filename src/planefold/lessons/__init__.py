"""The lessons, and the folder of pages that they make."""

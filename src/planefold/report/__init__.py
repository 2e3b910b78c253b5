"""The `explain` page, one file a section."""

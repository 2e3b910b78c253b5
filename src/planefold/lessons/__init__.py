"""Pages of prose and views: `explain`, and the lessons."""

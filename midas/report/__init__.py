"""Results for people to read: a run's report, and a comparison of strategies."""

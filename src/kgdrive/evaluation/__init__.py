"""Labels, splits and metrics. Knows nothing of any model."""

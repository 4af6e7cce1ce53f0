"""Picture operations that methods share."""

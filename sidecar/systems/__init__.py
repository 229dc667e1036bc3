"""From settings to runs: templates, feedback round trips and application endpoints."""

"""The gate as a job: running both sides, the traffic, a model's grades and the sheet."""

"""Measure, gate and improve the relevance of Elasticsearch and OpenSearch results."""

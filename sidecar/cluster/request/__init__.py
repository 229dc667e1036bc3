"""Reading and reshaping the body of a search request."""

"""Marks on kNN: finding the vector searches of a request, and moving their vectors."""

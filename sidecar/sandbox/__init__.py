"""The throwaway engine and the sample data."""

"""Compiling only the functions that bear on one function."""

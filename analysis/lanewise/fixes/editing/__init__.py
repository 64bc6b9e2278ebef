"""What kinds and repairs share for reading source code and for writing edits."""

"""Changes to the source or its flags, each proved by compiling it."""

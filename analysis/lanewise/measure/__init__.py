"""Running a loop's function in several versions, to compare their speed and results."""

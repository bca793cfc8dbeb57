"""The record of a run's inputs and verdicts: its format, its writer, and replay."""

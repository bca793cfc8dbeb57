"""Looks at worlds without playing them: checks, comparisons and pictures."""

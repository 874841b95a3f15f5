"""The record of patients and their tests, in SQLite."""

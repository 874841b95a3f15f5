"""The Kowa AP-7000."""

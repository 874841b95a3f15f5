"""The Envision headset."""

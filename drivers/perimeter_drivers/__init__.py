"""Codecs, transports, drivers, virtual devices and emulators."""

"""What the emulators share: a server with faults to order, and a virtual patient behind it."""

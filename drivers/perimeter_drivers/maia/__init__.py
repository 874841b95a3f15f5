"""The iCare (CenterVue) MAIA, a little-endian relative of the Compass."""

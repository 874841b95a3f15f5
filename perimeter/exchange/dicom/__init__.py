"""DICOM objects that we write, and the codes that reading and writing share."""

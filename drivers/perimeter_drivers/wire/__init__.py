"""What the drivers of real instruments share: framing, links, and keeping replies in step with requests."""

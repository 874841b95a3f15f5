"""The IMOvifa or Tempo, and the screen devices behind the same OPI Monitor."""

"""What the cells of a column mean: numbers, times or categories."""

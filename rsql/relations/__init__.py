"""When two rows look alike, and the measures, conflicts and approximations that follow from it."""

"""Programs that build the package's data files. They are not in the wheel."""

"""The command line: the commands, their absl flags and their console output."""

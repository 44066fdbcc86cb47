"""Speed, memory and agreement measurements. docs/speed.md gives each command and its result."""

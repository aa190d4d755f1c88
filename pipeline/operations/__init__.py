"""One function for each command. They return their notes, and never print."""

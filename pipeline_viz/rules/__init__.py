"""Rules judge measurements and propose edits. They run nothing."""
